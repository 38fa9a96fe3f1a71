package main

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/planning"
)

// warmUp is the number of steps before the timed ones.
const warmUp = 5

// method is a way to time a model.
type method struct {
	steps  int // unless the command line says otherwise
	batch  int // if it is fixed
	trains bool
	run    func(trial) (result, error)
	// bound, if set, finds the result's ProductBound.
	bound func(trial) (float64, error)
}

// trial is a freshly initialised model, and what it is to be timed with.
type trial struct {
	*options
	model
	dev          *exec.Device
	params       *graph.Params
	steps, batch int
}

func (t trial) passes() graph.Option {
	return door.Planning(planning.Config{Off: t.without}).(graph.Option)
}

func (t trial) waiting() time.Duration { return door.Runtime(t.dev).Waiting() }

// hostTime returns the microseconds of a step in which the host neither handed work to the
// device nor waited for it, given the time of all steps and what waiting gave before them.
func (t trial) hostTime(elapsed, waited time.Duration) float64 {
	return microseconds(elapsed-(t.waiting()-waited)) / float64(t.steps)
}

// measure runs a workload in this process, and returns its median run.
func measure(o *options, w workload) (result, error) {
	dev, err := o.Open()
	if err != nil {
		return result{}, err
	}
	defer dev.Close()
	build, err := w.load(*o.files[w.treebank], o.Hidden)
	if err != nil {
		return result{}, err
	}
	fresh := func() trial {
		params := o.NewParams(dev)
		return trial{o, build(params), dev, params, cmp.Or(o.steps, w.method.steps), cmp.Or(w.method.batch, o.Batch)}
	}
	runs := make([]result, o.runs)
	err = profiled(o.profile, func() (err error) {
		for i := 0; i < len(runs) && err == nil; i++ {
			debug.FreeOSMemory() // the garbage of the reader or the last run is not this one's
			t := fresh()
			runs[i], err = w.method.run(t)
			t.params.Close()
		}
		return err
	})
	if err != nil {
		return result{}, err
	}
	slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a.ExamplesPerS, b.ExamplesPerS) })
	median := runs[(len(runs)-1)/2]
	median.Workload, median.Device, median.PeakRSS = w.name, dev.String(), megabytes(peakRSS())
	if w.method.bound != nil {
		median.ProductBound, err = w.method.bound(fresh())
	}
	return median.rounded(), err
}

func megabytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func milliseconds(d time.Duration) float64 { return microseconds(d) / 1000 }

// quantile sorts some times, and returns the one that a share of them do not exceed.
func quantile(times []time.Duration, share float64) time.Duration {
	slices.Sort(times)
	return times[int(math.Ceil(share*float64(len(times))))-1]
}

func ratio(a, b int) float64 { return float64(a) / float64(b) }

func allocations() int {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.Mallocs)
}

// profiled runs work, and writes rank 0's CPU profile to a file if one is named.
func profiled(to cli.Output, work func() error) error {
	if to.Path == "" || cli.Group.Rank() > 0 {
		return work()
	}
	if err := to.Check(); err != nil {
		return err
	}
	f, err := os.Create(to.Path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(f); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return cmp.Or(err, f.Close())
}
