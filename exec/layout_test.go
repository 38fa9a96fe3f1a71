package exec

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
)

const copyFloats = 1000

// copies returns a plan of some buffers, with a step that copies for each pair. A
// negative number stands for real memory.
func copies(buffers int, fromTo ...[2]int) *plan.Plan {
	p, addrs := new(plan.Plan), map[int]plan.Addr{-1: 0x1000}
	for b := range buffers {
		addrs[b] = p.NewBuffer(copyFloats, false)
	}
	var g plan.Gatherer
	for _, c := range fromTo {
		g.Copy(addrs[c[1]], addrs[c[0]], copyFloats)
		g.AddTo(p)
	}
	return p
}

func TestPhases(t *testing.T) {
	twoChains := [][2]int{{-1, 0}, {0, 1}, {-1, 2}, {2, 3}}
	for name, c := range map[string]struct {
		steps  [][2]int
		phased bool
		want   []int32
	}{
		"independent chains run side by side": {twoChains, true, []int32{0, 0, 1, 1}},
		"unless the backend wants an order":   {twoChains, false, []int32{0, 1, 2, 3}},
		"no step crosses a write to real memory": {
			[][2]int{{-1, 0}, {0, -1}, {-1, 1}, {-1, 2}}, true, []int32{0, 1, 2, 2},
		},
	} {
		p := copies(4, c.steps...)
		new(layout).assignPhases(p, c.phased)
		var got []int32
		for _, s := range p.Steps {
			got = append(got, s.Phase)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the phases are %v, want %v", name, got, c.want)
		}
	}
}

func TestAnEmptyOutputIsNotRealMemory(t *testing.T) {
	p := copies(2, [2]int{-1, 0})
	x := plan.Spaced(0x1000, 0, 1)
	p.Add(plan.Step{Kind: plan.StandardizeGrad, Rows: 1}, []plan.Seq{x, {}, x},
		[]plan.Seq{{}, plan.Spaced(p.NewBuffer(1, false), 0, 1)}, nil)
	new(layout).assignPhases(p, true)
	if phase := p.Steps[1].Phase; phase != 0 {
		t.Errorf("an independent step is in phase %d, want 0", phase)
	}
}

func TestOutersIntoDifferentMatricesShareAPhase(t *testing.T) {
	var p plan.Plan
	for _, s := range []struct {
		kind plan.Kind
		to   plan.Addr
	}{{plan.Outer, 0x100}, {plan.Outer, 0x200}, {plan.Outer, 0x100}, {plan.Gather, 0x300}, {plan.Outer, 0x300}, {plan.Outer, 0x400}} {
		p.Add(plan.Step{Kind: s.kind, Rows: 1}, nil, []plan.Seq{plan.Spaced(s.to, 0, 1)}, nil)
	}
	for _, c := range []struct {
		phased, serial bool
		want           []int32
	}{
		{phased: true, want: []int32{0, 0, 1, 2, 3, 3}},
		{want: []int32{0, 0, 1, 2, 3, 3}},
		{serial: true, want: []int32{0, 1, 2, 3, 4, 5}},
	} {
		p.Serial = c.serial
		new(layout).assignPhases(&p, c.phased)
		for i, want := range c.want {
			if got := p.Steps[i].Phase; got != want {
				t.Errorf("%+v: step %d is in phase %d, want %d", c, i, got, want)
			}
		}
	}
}

func TestScratchIsReusedAfterItsLastReader(t *testing.T) {
	_, size := sizeClass(copyFloats)
	for download, want := range map[bool]int64{false: 2 * size, true: 3 * size} {
		p := copies(5, [2]int{-1, 0}, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 4})
		if download {
			p.Download(p.Addr(p.Out(&p.Steps[0])[0], 0), make([]float32, 1))
		}
		var l layout
		l.assignPhases(p, true)
		if kept, scratch := l.assignOffsets(p); kept != 0 || scratch != want {
			t.Errorf("download %v: %d kept and %d scratch bytes, want 0 and %d", download, kept, scratch, want)
		}
	}
}

func TestSizeClassesWasteUnderAFifth(t *testing.T) {
	for floats := 1; int64(floats) < plan.MaxBuffer; floats += 1 + floats/37 {
		class, bytes := sizeClass(floats)
		if need := aligned(floats); class >= numClasses || bytes < need || 5*(bytes-need) >= bytes {
			t.Fatalf("%d floats get class %d of %d bytes", floats, class, bytes)
		}
	}
}
