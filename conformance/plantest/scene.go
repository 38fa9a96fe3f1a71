package plantest

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

const arenaFloats = 8 << 20

var once = flag.Bool("once", false, "repeat no plan, for a slow tool that watches the first run")

// Memory that no operand covers holds guard, and outputs start as poison. Both
// are NaNs, so reading either spoils a result even if it is multiplied by zero.
var (
	guard  = math.Float32frombits(0x7fc0dead)
	poison = math.Float32frombits(0x7fc0beef)
)

// scene is a plan under construction and the memory that it starts from.
type scene struct {
	t       testing.TB
	backend device.Backend
	twins   []device.Backend
	rand    *rand.Rand
	dense   bool // operands are aligned, with their rows end to end

	base plan.Addr
	plan plan.Plan
	snapshots

	draw     func() float32 // gives the values of inputs
	together bool           // steps share the current phase
	phase    int32
	written  []span // the outputs so far
	pool     span   // if not empty, inputs that fit are taken from it
}

// snapshots are copies of what lies at a scene's base. They are large, so scenes pass them on.
type snapshots struct {
	image        []float32 // before the plan runs
	first, again []float32 // after one run, and after another
	judged       []float32 // as the oracle goes through it
}

func (s snapshots) emptied() snapshots {
	s.image = s.image[:0]
	return s
}

// span is a run of floats.
type span struct {
	addr plan.Addr
	n    int
}

func newScene(t testing.TB, b device.Backend, base plan.Addr, seed uint64, dense bool) *scene {
	s := &scene{t: t, backend: b, base: base, dense: dense, rand: rand.New(rand.NewPCG(seed, 1))}
	s.draw = s.ordinary
	return s
}

func alloc(t testing.TB, b device.Backend, floats int) plan.Addr {
	t.Helper()
	addr, err := b.Alloc(int64(floats) * 4)
	must(t, err)
	t.Cleanup(func() { must(t, b.Free(addr)) })
	if addr%device.Alignment != 0 {
		t.Fatalf("Alloc returned %v, which is not aligned", addr)
	}
	return addr
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scene) ordinary() float32 { return 4*s.rand.Float32() - 2 }

func (s *scene) flip() bool { return s.rand.IntN(2) == 0 }

func pick[T any](s *scene, from ...T) T { return from[s.rand.IntN(len(from))] }

// add appends a step, in a phase of its own unless steps go together.
func (s *scene) add(step plan.Step, in, out []plan.Seq, dim ...plan.Seq) {
	step.Phase = s.phase
	s.plan.Add(step, in, out, dim)
	if !s.together {
		s.phase++
	}
}

func seqs(list ...plan.Seq) []plan.Seq { return list }

// check tests the plan and starts an empty scene.
func (s *scene) check() {
	s.t.Helper()
	s.compare()
	s.plan.Reset()
	s.image, s.written, s.pool, s.phase = s.image[:0], s.written[:0], span{}, 0
}

// compare tests the plan and leaves the scene as it is.
func (s *scene) compare() {
	s.t.Helper()
	s.reserve(0) // guards after the last operand
	s.first = s.run(s.backend, s.first)
	s.judged = append(s.judged[:0], s.image...)
	must(s.t, judge(&s.plan, s.base, s.judged, s.first))
	if *once {
		return
	}
	s.repeat(s.backend, "another")
	for _, twin := range s.twins {
		for _, step := range s.plan.Steps {
			if step.Weight != nil {
				step.Weight.Cache.Value = nil // the twin is to fill it too
			}
		}
		s.repeat(twin, "one on "+twin.Info().Name)
	}
}

// repeat runs the plan again, which must leave the bits of the first run.
func (s *scene) repeat(b device.Backend, which string) {
	s.t.Helper()
	s.again = s.run(b, s.again)
	if i := firstDifference(s.first, s.again); i >= 0 {
		s.t.Fatalf("float %d of memory is %g after one run and %g after %s", i, s.first[i], s.again[i], which)
	}
}

// run returns the memory that the plan leaves, in got's. The image goes up in a plan of
// its own, since no plan may change a weight that it multiplies by.
func (s *scene) run(b device.Backend, got []float32) []float32 {
	s.t.Helper()
	var before, after plan.Plan
	got = flat.Filled(got, len(s.image), poison)
	before.Upload(s.base, s.image)
	after.Download(s.base, got)
	for _, p := range []*plan.Plan{&before, &s.plan, &after} {
		must(s.t, b.Run(p))
	}
	must(s.t, b.Wait())
	return got
}

// firstDifference returns the first index at which bits differ, or -1.
func firstDifference(a, b []float32) int {
	if bytes.Equal(asBytes(a), asBytes(b[:len(a)])) { // the usual case, and many times faster
		return -1
	}
	for i, v := range a {
		if !sameBits(v, b[i]) {
			return i
		}
	}
	return -1
}

func asBytes(s []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), 4*len(s))
}

func sameBits(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
