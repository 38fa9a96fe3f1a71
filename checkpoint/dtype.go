package checkpoint

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/x448/float16"
)

// dtypeBits has the types of safetensors. A file may hold any of them, though only
// those that loadable accepts can become parameters.
var dtypeBits = map[string]int{
	"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6,
	"BOOL": 8, "U8": 8, "I8": 8, "F8_E5M2": 8, "F8_E4M3": 8, "F8_E8M0": 8, "F8_E5M2FNUZ": 8, "F8_E4M3FNUZ": 8,
	"U16": 16, "I16": 16, "F16": 16, "BF16": 16,
	"U32": 32, "I32": 32, "F32": 32,
	"U64": 64, "I64": 64, "F64": 64, "C64": 64,
}

func loadable(dtype string) bool { return dtype == "F32" || dtype == "F16" || dtype == "BF16" }

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// floats decodes data of a loadable type. The result may share its memory.
func floats(dtype string, data []byte) []float32 { return new(buffer).floats(dtype, data) }

// floats decodes into the buffer, if the data cannot serve as it is.
func (b *buffer) floats(dtype string, data []byte) []float32 {
	start, n := unsafe.Pointer(unsafe.SliceData(data)), len(data)*8/dtypeBits[dtype]
	if dtype == "F32" && littleEndian && uintptr(start)%4 == 0 {
		return unsafe.Slice((*float32)(start), n)
	}
	values := b.sized(n)
	for i := range values {
		switch dtype {
		case "F32":
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		case "BF16":
			values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(data[2*i:])) << 16)
		default:
			values[i] = float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		}
	}
	return values
}

// asF32 encodes values. The result may share their memory.
func asF32(values []float32) []byte {
	if littleEndian {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
	}
	data, _ := binary.Append(nil, binary.LittleEndian, values) // floats always encode
	return data
}
