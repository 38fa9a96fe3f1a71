package checkpoint

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/shoal-ml/shoal/internal/args"
)

// writeDyNet writes the dense parameters and then the tables, as DyNet does.
func (s *saver) writeDyNet(w io.Writer) error {
	if len(s.params) == 0 {
		return args.Errorf("DyNet's format cannot hold an empty collection")
	}
	for _, p := range s.params {
		if strings.ContainsFunc(p.name, func(c rune) bool { return c == '#' || c == ' ' || unicode.IsControl(c) }) {
			return args.Errorf("DyNet's format cannot hold the name %q, with its # or blank", p.name)
		}
	}
	out := bufio.NewWriter(w)
	for _, mark := range []string{denseMark, tableMark} {
		for i, p := range s.params {
			if p.Table == (mark == tableMark) {
				if err := s.writeRecord(out, mark, p, s.parts[i].tensor); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}

func (s *saver) writeRecord(out *bufio.Writer, mark string, p param, from *source) error {
	defer from.close()
	size, written := p.Shape.Size(), 0
	dims := strings.NewReplacer("[", "{", " ", ",", "]", "}").Replace(p.Shape.String())
	fmt.Fprintf(out, "%s /%s %s %d %s\n", mark, p.name, dims, lineBytes(size), noGradient)
	err := s.fetch.asItLies(from, func(values []float32) error {
		for _, v := range forDyNet(p.Param, values, written) {
			if !isFinite(float64(v)) {
				return args.Errorf("DyNet's format cannot hold the %g in %q", v, p.Name)
			}
			if _, err := fmt.Fprintf(out, "%+.8e ", v); err != nil {
				return err
			}
		}
		written += len(values)
		return nil
	})
	return cmp.Or(err, out.WriteByte('\n'))
}
