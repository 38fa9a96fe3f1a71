package plan

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/elem"
)

func TestOnlyRowsThatAdjoinAreJoined(t *testing.T) {
	const x, bias, y = 1 << 10, 1 << 11, 1 << 12
	program := &elem.Program{Loads: []elem.Access{{Operand: 0}, {Operand: 1, Reg: 1}}}
	for name, c := range map[string]struct {
		xs, biases []uint64
		run, rows  int
	}{
		"end to end":         {[]uint64{x, x + 8, x + 32}, []uint64{bias, bias, bias}, 2, 1},
		"a gap":              {[]uint64{x, x + 8, x + 36}, []uint64{bias, bias, bias}, 2, 3},
		"another bias":       {[]uint64{x, x + 8, x + 32}, []uint64{bias, bias, bias + 8}, 2, 3},
		"a bias that is cut": {[]uint64{x, x + 8, x + 32}, []uint64{bias, bias, bias}, 4, 3},
	} {
		var p Plan
		p.Add(Step{Kind: Map, Rows: 3, Program: program}, []Seq{p.List(c.xs), p.List(c.biases)}, []Seq{p.List([]uint64{y, y + 8, y + 32})},
			[]Seq{p.List([]uint64{2, 6, 4}), Same(int(Dense), 3), Same(int(Runs(c.run, 0)), 3)})
		p.JoinRows(0)
		s := &p.Steps[0]
		if s.Rows != c.rows || c.rows == 1 && (p.Int(p.Dim(s)[0], 0) != 12 || len(p.Words) > 0) {
			t.Errorf("%s: got %v", name, &p)
		}
	}
}

func TestAListerListsOnlyWhatIsUneven(t *testing.T) {
	var p Plan
	var even, all Lister
	even.Add(64, 2, 2)
	even.Add(80, 2, 1)
	all.Append(&even)
	all.Add(8, 1, 2)
	if s := even.Take(&p); s != Spaced(64, 2, 3) || even.Len() != 0 {
		t.Errorf("got %+v, and %d are left", s, even.Len())
	}
	if got := p.AppendWords(nil, all.Take(&p)); !slices.Equal(got, []uint64{64, 72, 80, 8, 12}) {
		t.Errorf("got %v", got)
	}
}
