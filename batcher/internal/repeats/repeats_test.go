package repeats_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher/internal/repeats"
	"github.com/shoal-ml/shoal/batcher/internal/stagetest"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/planning"
)

// large is a size at which an element-wise node is worth merging.
const large = 1 << 12

// merges maps each repeat to its original.
type merges = map[int32]int32

func checkMerges(t *testing.T, f *repeats.Finder, tp *stagetest.Tape, want merges) {
	t.Helper()
	f.Begin()
	shared, _ := f.Find(&tp.Tape)
	got := merges{}
	for _, s := range shared {
		if s.Node != s.Original {
			got[s.Node] = s.Original
		}
	}
	if !maps.Equal(got, want) || !slices.IsSortedFunc(shared, func(a, b planning.Shared) int { return int(a.Node - b.Node) }) {
		t.Errorf("shares %v, want in order the repeats %v", shared, want)
	}
}

func TestWhatIsMerged(t *testing.T) {
	for name, record := range map[string]func(*stagetest.Tape) merges{
		"one row of one table": func(tp *stagetest.Tape) merges {
			words, tags := tp.Table(3, 4), tp.Table(3, 4)
			word, _, tag := tp.Lookup(words, 1), tp.Lookup(words, 2), tp.Lookup(tags, 1)
			return merges{tp.Lookup(words, 1): word, tp.Lookup(tags, 1): tag, tp.Lookup(words, 1): word}
		},
		"one function of one weight": func(tp *stagetest.Tape) merges {
			w, other := tp.Param(large), tp.Param(large)
			first := tp.With(elem.Scale, 2, w)
			tp.With(elem.Scale, 3, w)
			tp.With(elem.Shift, 2, w)
			tp.With(elem.Scale, 2, other)
			return merges{tp.With(elem.Scale, 2, w): first}
		},
		"a product of equal small nodes": func(tp *stagetest.Tape) merges {
			w, b := tp.Param(4, 4), tp.Param(4)
			first := tp.Product(w, tp.Unary(elem.Tanh, b))
			again := tp.Product(w, tp.Unary(elem.Tanh, b))
			return merges{again - 1: first - 1, again: first}
		},
		"a long join in one order": func(tp *stagetest.Tape) merges {
			x, y := tp.Input(2), tp.Input(2)
			first, _ := tp.Concat(x, y, x, y, x), tp.Concat(y, x, x, y, x)
			return merges{tp.Concat(x, y, x, y, x): first}
		},
		"not what a reader computes for less": func(tp *stagetest.Tape) merges {
			b := tp.Param(4)
			tp.Unary(elem.Tanh, b)
			tp.Unary(elem.Tanh, b)
			return nil
		},
		"not inputs, or functions of them": func(tp *stagetest.Tape) merges {
			x, _ := tp.Input(large), tp.Input(large)
			tp.Unary(elem.Tanh, x)
			tp.Unary(elem.Tanh, x)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			tp := stagetest.NewDevice(t).NewTape()
			checkMerges(t, new(repeats.Finder), tp, record(tp))
		})
	}
}

func TestEarlierFlushes(t *testing.T) {
	var f repeats.Finder
	tp := stagetest.NewDevice(t).NewTape()
	words, w, b := tp.Table(3, 4), tp.Param(4, 4), tp.Param(4)
	record := func() (row, product int32) { return tp.Lookup(words, 1), tp.Product(w, b) }
	row, product := record()
	checkMerges(t, &f, tp, nil)
	rowAgain, productAgain := record()
	checkMerges(t, &f, tp, merges{rowAgain: row, productAgain: product})

	// New weights give new values.
	length := tp.Len()
	for slot := range tp.Params {
		tp.Params[slot].Since = tp.Next()
	}
	record()
	checkMerges(t, &f, tp, nil)

	// Nodes that are gone are no originals, though others take their ids.
	tp.Truncate(length)
	f.Truncate(len(tp.Repeatable))
	tp.Lookup(words, 0)
	record()
	checkMerges(t, &f, tp, nil)
}
