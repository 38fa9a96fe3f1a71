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
//
// The file has the weights and the optimizers' state of one moment, and holds up neither
// graphs nor steps while it is written. If another goroutine changes a parameter
// meanwhile, what is still to be written of it is first copied to the host's memory.
func Save(path string, params *graph.Params, options ...Option) error {
	err := replaceFile(path, func(f *draft) error {
		return save(f, params, options, func(s *saver) error {
			sum, err := s.write(f, true)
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

// Write is like [Save], and writes the same bytes to w.
func Write(w io.Writer, params *graph.Params, options ...Option) error {
	if err := args.NotNil("the writer", w); err != nil {
		return err
	}
	return save(w, params, options, func(s *saver) error {
		// The checksum comes first, and w cannot go back to it.
		sum, err := s.write(io.Discard, false)
		if err == nil {
			copy(s.head[checksumAt:], sum)
			_, err = s.write(w, true)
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
	s := &saver{header: header{metadata: metadata}}
	defer s.close()
	err = hold(params, c, (*weights.Store).RLock, func(m *model) error {
		s.model = m
		return s.list()
	})
	if err != nil {
		return err
	}
	if c.dyNet {
		return s.writeDyNet(w)
	}
	if s.head, err = s.header.encode(); err != nil {
		return err
	}
	return write(s)
}

// saver lists a model while it is locked, and then streams it from its device.
type saver struct {
	*model
	header header
	head   []byte // the header, encoded
	parts  []part // for each tensor of the header
	fetch  downloader
}

// part is a tensor, or a number if that is nil.
type part struct {
	tensor *source
	number float32
}

func (s *saver) close() {
	for _, p := range s.parts {
		if p.tensor != nil {
			p.tensor.close()
		}
	}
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

// list puts the parameters first.
func (s *saver) list() error {
	if err := s.checkNames(); err != nil {
		return err
	}
	for _, p := range s.params {
		if err := p.Draw(); err != nil {
			return err
		}
		s.addTensor(p.name, p.Param, p.Weight.Addr)
	}
	s.addForgetBiases()
	s.addGenerators()
	return s.addOptimizers()
}

func (s *saver) addScalar(name string, value float32) {
	s.header.add(name, []int{}, 1)
	s.parts = append(s.parts, part{number: value})
}

// addTensor lists memory that is laid out like a parameter.
func (s *saver) addTensor(name string, like *weights.Param, addr plan.Addr) {
	s.header.add(name, fileShape(like), like.Shape.Size())
	s.parts = append(s.parts, part{tensor: newSource(like, addr)})
}

// write puts out the whole file, and returns the checksum of what it wrote. The last
// time, it lets go of each tensor as it goes.
func (s *saver) write(w io.Writer, isLast bool) (string, error) {
	sum := newChecksum()
	out := bufio.NewWriter(io.MultiWriter(sum, w))
	_, _ = out.Write(s.head) // an error sticks
	put := func(values []float32) error {
		_, err := out.Write(asF32(values))
		return err
	}
	for _, p := range s.parts {
		if p.tensor == nil {
			_ = put([]float32{p.number})
		} else if err := s.fetch.inFileOrder(p.tensor, put); err != nil {
			return "", err
		} else if isLast {
			p.tensor.close()
		}
	}
	err := out.Flush()
	return formatChecksum(sum.Sum32()), err
}
