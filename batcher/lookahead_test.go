package batcher

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/shoal-ml/shoal/batcher/internal/stagetest"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// recordOddly records a recurrence whose rarer branches change the cuts and the repeats of all that
// has come before.
func recordOddly(tp *stagetest.Tape, random *rand.Rand) (loss int32) {
	const size, words = 4, 6
	w, u, b, table := tp.Param(size, size), tp.Param(size, size), tp.Param(size), tp.Table(words, size)
	h, all := tp.Input(size), []int32{tp.Input(size)}
	for range 20 + random.IntN(40) {
		x := tp.Lookup(table, random.IntN(words))
		switch random.IntN(24) {
		case 0:
			x = tp.Product(u, tp.Unary(elem.Tanh, b))
		case 1:
			x = tp.View(tp.Concat(all[0], all[0], all[0], all[0], all[len(all)/16]), size, size)
		}
		x = tp.Product(w, x)
		if random.IntN(24) > 0 {
			x = tp.Binary(elem.Add, x, tp.Product(u, h))
		}
		h = tp.Unary(elem.Tanh, x)
		all = append(all, h)
	}
	return tp.Sum(all...)
}

func planOf(t *testing.T, p planning.Planner, loss int32) string {
	var out plan.Plan
	stagetest.Must(t, p.Forward(&out, loss))
	return out.String()
}

// lookAheadEvery has a planner of a tape catch up at each of its alarms.
func lookAheadEvery(tp *stagetest.Tape, stride int, wait func()) *planner {
	p := New(&tp.Tape, Auto, planning.Config{Verify: true}).(*planner)
	var ring func()
	ring = func() {
		if p.LookAhead() {
			wait()
			tp.SetAlarm(stride, ring)
		}
	}
	tp.SetAlarm(stride, ring)
	return p
}

func TestLookingAheadChangesNoPlan(t *testing.T) {
	dev, revised, kept := stagetest.NewDevice(t), 0, 0
	for seed := range uint64(400) {
		tp, random := dev.NewTape(), rand.New(rand.NewPCG(seed, 0))
		var p *planner
		p = lookAheadEvery(tp, 1+random.IntN(60), func() {
			if a := p.ahead; seed%4 > 0 { // or else it goes as far as its goroutine happens to
				a.working.Lock()
				defer a.working.Unlock()
				p.advance()
			}
		})
		loss := recordOddly(tp, random)
		got := planOf(t, p, loss)
		if want := planOf(t, New(&tp.Tape, Auto, planning.Config{}), loss); got != want {
			t.Fatalf("seed %d gives the plan\n%s\nand with no lookahead\n%s", seed, got, want)
		}
		if p.flush.wasted > 0 {
			revised++
		} else if seed%4 > 0 {
			kept++
		}
	}
	if revised < 20 || kept < 2 {
		t.Errorf("matching started again in %d graphs, and not in %d: the test should have both", revised, kept)
	}
}

func TestARegularTapeIsMatchedBeforeItsFlush(t *testing.T) {
	const stride = 300
	dev := stagetest.NewDevice(t)
	synctest.Test(t, func(t *testing.T) { // which also sees that the goroutine ends with no flush
		tp := dev.NewTape()
		p := lookAheadEvery(tp, stride, synctest.Wait)
		loss := tp.Tagger(9, 30, 2, 40, 25, 50, 1, 33)
		if left := loss - p.cells.Seen(); left > stride+20 {
			t.Errorf("%d of %d nodes are left to match", left, loss)
		}
		if planOf(t, p, loss); p.flush.wasted > 0 {
			t.Errorf("%d nodes were matched in vain", p.flush.wasted)
		}
		if p.LookAhead() {
			t.Error("it would look ahead after a flush")
		}
	})
}

func TestOtherCallsUndoTheLookahead(t *testing.T) {
	dev := stagetest.NewDevice(t)
	for name, call := range map[string]func(planning.Planner){
		"Bound":        func(p planning.Planner) { p.Bound() },
		"CheckWeights": func(p planning.Planner) { _ = p.CheckWeights() },
		"Checkpoint":   planning.Planner.Checkpoint,
		"Reset":        planning.Planner.Reset,
	} {
		synctest.Test(t, func(t *testing.T) {
			tp := dev.NewTape()
			p := lookAheadEvery(tp, 100, synctest.Wait)
			loss := tp.Tagger(9, 30, 2)
			if call(p); p.cells.Seen() != 0 || planOf(t, p, loss) != planOf(t, New(&tp.Tape, Auto, planning.Config{}), loss) {
				t.Errorf("%s leaves some of the lookahead behind", name)
			}
		})
	}
}
