package cuts_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/internal/tape"
)

// cut divides a trace that begins at some node. Each letter is an atom of one node: J is a join,
// L a lookup, and any other a product by a weight of that name.
func cut(c *cuts.Cutter, trace string, from int32) []cuts.Cut {
	var atoms []tape.Atom
	for i, letter := range []rune(trace) {
		op, context := tape.Product, uint32(letter)
		if other, ok := map[rune]tape.Op{'J': tape.Concat, 'L': tape.Lookup}[letter]; ok {
			op, context = other, 0
		}
		atoms = append(atoms, tape.Atom{First: from + int32(i), Head: tape.HeadOf(op, 0), Context: context})
	}
	return cutWhole(c, atoms, from, from+int32(len(atoms)))
}

func cutWhole(c *cuts.Cutter, atoms []tape.Atom, from, to int32) []cuts.Cut {
	c.Begin(from)
	all, _ := c.Cut(atoms, to, true)
	return slices.Clone(all)
}

func TestWhereCutsFall(t *testing.T) {
	for name, want := range map[string]string{
		"a loop":                  "abc abc abc",
		"a branch":                "ab cd ab ef ab cd",
		"two ways into one block": "ab xy cd xy ab xy",
		"a loop within a loop":    "a bc bc d a bc d",
		"a join stands first":     "ab Jcd ab Jcd",
		"so does a lookup":        "ab Lcd ab Lcd",
		"a small flush, run once": "abcdef",
	} {
		var c cuts.Cutter
		var got []string
		trace, hints := strings.ReplaceAll(want, " ", ""), map[int32]string{}
		for _, run := range cut(&c, trace, 0) {
			piece := trace[run.From:run.To]
			if other, seen := hints[run.Hint]; seen && other != piece || int(run.Hint) >= c.Hints() {
				t.Errorf("%s: %q has the hint %d of %d, as has %q", name, piece, run.Hint, c.Hints(), other)
			}
			got, hints[run.Hint] = append(got, piece), piece
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(hints) != len(distinct) {
			t.Errorf("%s: %d hints for the cells %q", name, len(hints), distinct)
		}
	}
}

func TestLongRuns(t *testing.T) {
	const length = 3 * template.MaxNodes
	var body []rune
	for i := range rune(length) {
		body = append(body, 'a'+i)
	}
	if got := cut(new(cuts.Cutter), string(body), 0); len(got) != length {
		t.Errorf("%d products that never repeat make %d cuts, want one each", length, len(got))
	}
	got := cut(new(cuts.Cutter), strings.Repeat(string(body), 2), 0)
	if len(got) != 6 || slices.ContainsFunc(got, func(c cuts.Cut) bool { return c.To-c.From > template.MaxNodes }) {
		t.Errorf("two turns of a loop of %d nodes make the cuts %v, want 6 of the largest size", length, got)
	}
}

func TestCutsDependOnTheFlushAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	blocks := []string{"abc", "ab", "Jd", "L", "cde", "f"}
	var used cuts.Cutter
	for range 500 {
		trace, from := "", random.Int32N(1000)
		for range 1 + random.IntN(12) {
			trace += blocks[random.IntN(len(blocks))]
		}
		want, next := cut(new(cuts.Cutter), trace, 0), from
		for i := range want {
			c := &want[i]
			if c.From, c.To = c.From+from, c.To+from; c.From != next || c.To <= c.From {
				t.Fatalf("%s: cut %d is %v, and should begin at %d", trace, i, *c, next)
			}
			next = c.To
		}
		if got := cut(&used, trace, from); !slices.Equal(got, want) || int(next-from) != len(trace) {
			t.Fatalf("%s at %d: got %v after other flushes, and %v at first", trace, from, got, want)
		}
	}
}

func TestNodesBeforeTheFirstAtom(t *testing.T) { // as parameters are
	var c cuts.Cutter
	if got := cutWhole(&c, nil, 3, 5); len(got) != 1 || got[0].From != 3 || got[0].To != 5 {
		t.Errorf("got %v, want one cut from 3 to 5", got)
	}
	if got := cutWhole(&c, nil, 5, 5); len(got) != 0 {
		t.Errorf("an empty flush has the cuts %v", got)
	}
}
