package checkpoint

import (
	"errors"
	"io"
	"os"
	"runtime"
)

// maxInMemory is the most bytes of tensors that are not worth keeping a file open for.
const maxInMemory = 4 << 20

// canReplaceOpenFiles is false where a file that stayed open would make a Save to its path fail.
const canReplaceOpenFiles = runtime.GOOS != "windows"

// place is where a tensor's data lies on the disk.
type place struct {
	file      *os.File
	at, bytes int64
	sum       uint32 // of the bytes that were there when the file was checked
}

// locateData passes over the tensors, which begin at an offset, and keeps only their places.
func (f *File) locateData(disk *os.File, in *input, h *header, start int64) error {
	return in.consume(h.dataBytes(), theData, func() error {
		buffer := make([]byte, readBytes)
		for i, e := range h.entries {
			bytes, own := e.Offsets[1]-e.Offsets[0], newChecksum()
			if n, err := io.CopyBuffer(io.MultiWriter(in.sum, own), io.LimitReader(in.r, bytes), buffer); err != nil {
				return err
			} else if n < bytes {
				return io.ErrUnexpectedEOF
			}
			f.tensors[i].onDisk = &place{disk, start + e.Offsets[0], bytes, own.Sum32()}
		}
		return nil
	})
}

// eachPart reads a tensor from the disk, some bytes at a time, into a buffer that it may
// replace. Only at the end does it know whether the parts were sound.
func (t *tensor) eachPart(bytes int, buffer *[]byte, use func(at int, part []byte) error) error {
	p, sum := t.onDisk, newChecksum()
	if len(*buffer) < bytes {
		*buffer = make([]byte, bytes)
	}
	for at := int64(0); at < p.bytes; at += int64(bytes) {
		part := (*buffer)[:min(int64(bytes), p.bytes-at)]
		if _, err := p.file.ReadAt(part, p.at+at); errors.Is(err, io.EOF) {
			return t.overwritten()
		} else if err != nil {
			return err
		}
		sum.Write(part)
		if err := use(int(at), part); err != nil {
			return err
		}
	}
	if sum.Sum32() != p.sum {
		return t.overwritten()
	}
	return nil
}

func (t *tensor) overwritten() error {
	return errorf(ErrFormat, "it has been written over since it was opened, and %q is not as it was", t.name)
}
