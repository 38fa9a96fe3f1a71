package cuda

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// longRun trains on sentences that make chains of many phases, and returns the
// losses and the last weights.
func longRun(dev *exec.Device, r rig) ([]float32, error) {
	hidden, steps := 10, 3
	if r.real && !testing.Short() {
		hidden, steps = 200, 40
	}
	m := newTrainee(dev, hidden)
	m.sentences, m.length = 12, 30
	losses, err := m.train(steps)
	weights, failure := m.words.Values()
	return slices.Concat(losses, weights), errors.Join(err, failure)
}

func TestBothKindsOfLaunchGiveTheSameBits(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		cooperative := r.open(t)
		r.noCooperation = true
		plain := r.open(t)
		got, err := longRun(cooperative.Device, r)
		must(t, err)
		want, err := longRun(plain.Device, r)
		must(t, err)
		must(t, differ(got, want, 0))
		if with, without := cooperative.Stats(), plain.Stats(); with.CooperativeLaunches == 0 || without.CooperativeLaunches != 0 {
			t.Errorf("with cooperative launch: %+v\nwithout: %+v", with, without)
		}
	})
}

// Each device's launches want every processor of the card.
func TestDevicesShareACard(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		want, err := longRun(r.open(t).Device, r)
		must(t, err)
		var group sync.WaitGroup
		for range 4 {
			d := r.open(t)
			group.Go(func() {
				got, err := longRun(d.Device, r)
				if err = errors.Join(err, differ(got, want, 0)); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	})
}

func TestStatisticsCountEachKindOfLaunch(t *testing.T) {
	const n = 16
	type counts struct{ plain, cooperative, blas int64 }
	onBoth(t, func(t *testing.T, r rig) {
		r.wide = 100 * n * n
		for _, c := range []struct {
			name            string
			rig             rig
			layers, columns int
			want            counts
		}{
			{"narrow", r, 10, 1, counts{cooperative: 1}},
			{"narrow and very deep", r, 3000, 1, counts{cooperative: 1 + 3}},
			{"wide", r, 10, 100, counts{plain: 11, blas: 10}},
			{"on the plain path", r.plain(), 10, 1, counts{plain: 11, blas: 10}},
		} {
			d := c.rig.open(t)
			g := graph.New(d.Device)
			w := graph.NewParams(d.Device).Add("w", graph.Dims(n, n), graph.Constant(1.0/n))
			x := g.Constant(graph.Dims(n, c.columns), 1)
			for range c.layers {
				x = g.Param(w).MatMul(x).Neg()
			}
			before := d.Stats()
			values, err := x.Values()
			must(t, errors.Join(err, differ(values, slices.Repeat([]float32{1}, n*c.columns), 0)))
			s := d.Stats()
			got := counts{s.PlainLaunches - before.PlainLaunches, s.CooperativeLaunches - before.CooperativeLaunches, s.BLASCalls}
			if got != c.want {
				t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
			}
		}
	})
}

func TestAHeadStartChangesNoBits(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.early = 0
		whole := r.open(t)
		r.early = 1
		split := r.open(t)
		want, err := longRun(whole.Device, r)
		must(t, err)
		got, err := longRun(split.Device, r)
		must(t, errors.Join(err, differ(got, want, 0)))
		if with, without := split.Stats().CooperativeLaunches, whole.Stats().CooperativeLaunches; with <= without {
			t.Errorf("%d launches with heads, and %d without", with, without)
		}
	})
}

func TestAPlanThatOutgrowsTheTableAfterItsHeadIsDoneAgain(t *testing.T) {
	const layers, n = 40, 4
	onBoth(t, func(t *testing.T, r rig) {
		r.early = 1
		d := r.open(t)
		w := graph.NewParams(d.Device).Add("w", graph.Dims(n, n), graph.Constant(-1.0/n))
		run := func() (launches int64) {
			g := graph.New(d.Device)
			x, before := g.Constant(graph.Dims(n), 1), d.Stats().CooperativeLaunches
			for range layers {
				x = g.Param(w).MatMul(x)
			}
			values, err := x.Values()
			must(t, errors.Join(err, differ(values, slices.Repeat([]float32{1}, n), 0)))
			return d.Stats().CooperativeLaunches - before
		}
		run()
		d.backend.table.bytes.Store(layers / 2 * 256) // room for half of the steps and their sequences
		if launches := run(); launches != 3 {
			t.Errorf("%d launches, want the head twice and the rest once", launches)
		}
	})
}
