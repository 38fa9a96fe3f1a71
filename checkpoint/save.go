package checkpoint

import (
	"bufio"
	"fmt"
	"io"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Save writes a collection to a file, with its parameters named as within it. The
// file is on the disk when Save returns. Until then a previous one stays whole,
// even through a crash or a full disk.
//
// It takes [Optimizer], [Generator], [Metadata], [Prefix], [Rename] and [DyNet].
// Steps on the same device wait while the parameters are written out.
func Save(path string, params *graph.Params, options ...Option) error {
	err := replaceFile(path, func(f *draft) error {
		return save(f, params, options, func(s *saver) error {
			sum, err := s.write(f)
			if err == nil {
				_, err = f.WriteAt([]byte(sum), int64(checksumAt))
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// Write is like [Save], and writes the same bytes to w, which must not use the device.
func Write(w io.Writer, params *graph.Params, options ...Option) error {
	if err := args.NotNil("the writer", w); err != nil {
		return err
	}
	return save(w, params, options, func(s *saver) error {
		// The checksum comes first, and w cannot go back to it.
		sum, err := s.write(io.Discard)
		if err == nil {
			copy(s.head[checksumAt:], sum)
			_, err = s.write(w)
		}
		return err
	})
}

// save writes DyNet's format to w, or else has write put out a checkpoint.
func save(w io.Writer, params *graph.Params, options []Option, write func(*saver) error) error {
	c := newConfig(options, "Optimizer", "Generator", "Metadata", "Prefix", "Rename", "DyNet")
	metadata, err := encodeMetadata(c.metadata)
	if err != nil {
		return err
	}
	return hold(params, c, (*weights.Store).RLock, func(m *model) error {
		s := &saver{model: m, header: header{metadata: metadata}, fetch: downloader{rt: m.rt}}
		if err := s.checkNames(); err != nil {
			return err
		}
		if c.dyNet {
			return s.writeDyNet(w)
		}
		if err := s.list(); err != nil {
			return err
		}
		return write(s)
	})
}

// saver streams a model from its device.
type saver struct {
	*model
	header  header
	head    []byte                  // the header, encoded
	sources []func(io.Writer) error // each writes a tensor of the header
	fetch   downloader
}

func (s *saver) checkNames() error {
	owners := map[string]string{}
	for _, p := range s.params {
		if err := checkName("the parameter", p.name); err != nil {
			return err
		}
		if other, taken := owners[p.name]; taken {
			return args.Errorf("the parameters %q and %q are both renamed to %q", other, p.Name, p.name)
		}
		owners[p.name] = p.Name
	}
	return nil
}

func (s *saver) list() (err error) {
	for _, p := range s.params {
		s.addTensor(p.name, p.Param, p.Weight.Addr)
	}
	s.addGenerators()
	if err := s.addOptimizers(); err != nil {
		return err
	}
	s.head, err = s.header.encode()
	return err
}

func (s *saver) addScalar(name string, value float32) {
	s.header.add(name, []int{}, 1)
	s.sources = append(s.sources, func(w io.Writer) error { return writeFloats(w, []float32{value}) })
}

// addTensor lists memory that is laid out like a parameter.
func (s *saver) addTensor(name string, like *weights.Param, addr plan.Addr) {
	s.header.add(name, fileShape(like), like.Shape.Size())
	s.sources = append(s.sources, func(w io.Writer) error {
		return s.fetch.inFileOrder(addr, like, func(values []float32) error { return writeFloats(w, values) })
	})
}

func writeFloats(w io.Writer, values []float32) error {
	_, err := w.Write(asF32(values))
	return err
}

// write puts out the whole file, and returns the checksum of what it wrote.
func (s *saver) write(w io.Writer) (string, error) {
	sum := newChecksum()
	out := bufio.NewWriter(io.MultiWriter(sum, w))
	_, _ = out.Write(s.head) // an error sticks
	for _, write := range s.sources {
		if err := write(out); err != nil {
			return "", err
		}
	}
	err := out.Flush()
	return formatChecksum(sum.Sum32()), err
}
