package pretrained_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/pretrained"
)

// FuzzFolder replaces a stretch of one file of a tiny model, and uses whatever loads.
func FuzzFolder(f *testing.F) {
	var folders []fstest.MapFS
	for i, name := range tinyNames() {
		folder := files(name)
		delete(folder, "expected.json")
		delete(folder, "gradients.safetensors")
		folders = append(folders, folder)
		for file := range len(folder) {
			f.Add(uint8(i), uint8(file), uint16(40*file), uint8(1), []byte("9"))
		}
	}
	dev := exec.NewCPU(exec.Threads(1))
	defer dev.Close()
	f.Fuzz(func(t *testing.T, model, file uint8, at uint16, length uint8, with []byte) {
		folder := maps.Clone(folders[int(model)%len(folders)])
		name := slices.Sorted(maps.Keys(folder))[int(file)%len(folder)]
		data := folder[name].Data
		from := int(at) % len(data)
		folder[name] = &fstest.MapFile{Data: slices.Concat(data[:from], with, data[min(from+int(length), len(data)):])}
		use(t, dev, folder)
	})
}

// use may fail in any way but a panic.
func use(t *testing.T, dev *exec.Device, folder fs.FS) {
	m, err := pretrained.LoadFS(dev, folder, pretrained.Truncate())
	if err != nil {
		return
	}
	defer m.Params().Close()
	_, _ = m.Embed(t.Context(), sentence, "")
	_, _ = m.ClassifyPairs(t.Context(), [2]string{"a", sentence})
	_, _ = m.FindEntities(t.Context(), sentence, "")
}

// FuzzSetting gives one key of a tiny model's JSON files any value.
func FuzzSetting(f *testing.F) {
	type setting struct {
		folder    fstest.MapFS
		file, key string
	}
	var settings []setting
	for _, name := range tinyNames() {
		folder := files(name)
		for _, file := range slices.Sorted(maps.Keys(folder)) {
			var fields map[string]json.RawMessage
			if json.Unmarshal(folder[file].Data, &fields) == nil {
				for _, key := range slices.Sorted(maps.Keys(fields)) {
					settings = append(settings, setting{folder, file, key})
				}
			}
		}
	}
	values := []string{"0", "-1", "1", "16777216", "1e300", "null", "true", `""`, "[]", `["x"]`, "{}"}
	for i := 0; i < len(settings); i += 5 {
		f.Add(uint16(i), values[i%len(values)])
	}
	dev := exec.NewCPU(exec.Threads(1))
	defer dev.Close()
	f.Fuzz(func(t *testing.T, which uint16, value string) {
		if s := settings[int(which)%len(settings)]; json.Valid([]byte(value)) {
			folder := maps.Clone(s.folder)
			set(folder, s.file, s.key, value)
			use(t, dev, folder)
		}
	})
}
