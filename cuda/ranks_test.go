package cuda

import (
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoal-ml/shoal/conformance/disttest"
	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/sim"
	"github.com/shoal-ml/shoal/dist"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/optim"
)

// onCard returns a rig that opens another card.
func (r rig) onCard(ordinal int) rig {
	r.ordinal = ordinal
	return r
}

func simRigWith(t *testing.T, cards int) rig {
	r := simRig(t)
	r.Driver.(*sim.Machine).SetCount(cards)
	return r
}

// matchesOneProcess deals the ranks over some cards. It closes its device before the group.
func matchesOneProcess(t *testing.T, r rig, group *dist.Group, cards int) {
	d := r.onCard(group.Rank() % cards).open(t)
	disttest.Training(t, group, d.Device)
	if r.real || cards == 2 && group.Size() == 2 { // it is slow to simulate
		disttest.Large(t, group, d.Device)
	}
	calls := d.Stats().NCCLCalls
	if t.Logf("%d calls to NCCL", calls); (calls > 0) != (group.Size() <= cards) {
		t.Errorf("%d rank(s) on %d card(s) went the wrong way", group.Size(), cards)
	}
	must(t, d.Close())
}

func TestRanksOnOneCard(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for ranks := 1; ranks <= 2; ranks++ {
			disttest.OnGoroutines(t, ranks, func(t *testing.T, group *dist.Group) {
				matchesOneProcess(t, r, group, 1)
				must(t, group.Close())
			})
		}
	})
}

func TestRanksStayEqualOrAreTold(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) { disttest.Changes(t, [2]*exec.Device{r.open(t).Device, r.open(t).Device}) })
}

func TestRanksOnSimulatedCards(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ ranks, cards int }{{2, 2}, {3, 2}, {3, 3}} {
		r := simRigWith(t, c.cards)
		disttest.OnGoroutines(t, c.ranks, func(t *testing.T, group *dist.Group) {
			matchesOneProcess(t, r, group, c.cards)
			must(t, group.Close())
		})
	}
}

// queuesSums trains with its work piled up behind a stalled stream, and closes the group
// with sums still queued. The ranks see the same sentences at a share of the rate, so a
// sum that came too early or too late would set them apart from one device alone.
func queuesSums(t *testing.T, r rig, group *dist.Group) {
	const steps, rate = 5, 0.01
	r = r.onCard(group.Rank())
	r.slots, r.slotBytes = 64, 64<<10
	train := func(d testDevice, newOptimizer func(*graph.Params) interface{ Step() error }) (m *trainee, waits int64) {
		m = newTrainee(d.Device, 8)
		opt := newOptimizer(m.params)
		before := d.Stats()
		for range steps {
			d.stall()
			must(t, errors.Join(m.g.Backward(m.record()), opt.Step()))
		}
		after := d.Stats()
		return m, after.Waits + after.Stalls - before.Waits - before.Stalls
	}
	alone, _ := train(r.open(t), func(p *graph.Params) interface{ Step() error } { return optim.NewSGD(p, rate) })
	d := r.openStalling(t)
	shared, waits := train(d, func(p *graph.Params) interface{ Step() error } {
		opt, err := group.Wrap(optim.NewSGD(p, rate/float32(group.Size())))
		must(t, err)
		return opt
	})
	if calls := d.Stats().NCCLCalls; calls != steps || waits != 0 {
		t.Errorf("%d steps made %d calls to NCCL, and waited %d times", steps, calls, waits)
	}
	must(t, group.Close())
	must(t, differ(disttest.Weights(t, shared.params), disttest.Weights(t, alone.params), 0))
}

func TestRanksQueueTheirSumsOnTheStream(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		ranks := 1
		if !r.real {
			r, ranks = simRigWith(t, 2), 2
		}
		disttest.OnGoroutines(t, ranks, func(t *testing.T, group *dist.Group) { queuesSums(t, r, group) })
	})
}

func (c disguisedContext) NewCommID(library string) ([]byte, error) {
	if c.rig.noNCCL {
		library = "libnccl.so.0"
	}
	return c.Context.NewCommID(library)
}

func TestRanksSayThatNCCLIsMissing(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.noNCCL = true
		disttest.OnGoroutines(t, 1, func(t *testing.T, group *dist.Group) {
			d := r.open(t)
			if _, err := group.Wrap(newTrainee(d.Device, 4).opt); !errors.Is(err, driver.ErrNoNCCL) {
				t.Errorf("got %v, want ErrNoNCCL", err)
			}
			must(t, multiply(d.Device))
		})
	})
}

func TestRanksRefuseDevicesThatRoundDifferently(t *testing.T) {
	t.Parallel()
	r, cpu := simRig(t), exec.NewCPU(exec.Instructions("generic"))
	defer cpu.Close()
	disttest.OnGoroutines(t, 2, func(t *testing.T, group *dist.Group) {
		_, err := group.Wrap(newTrainee([]*exec.Device{cpu, r.open(t).Device}[group.Rank()], 4).opt)
		wantError(t, err, "rank 1 has a device that computes with a GPU of capability 9.0", "generic")
	})
}

func TestRanksSeeEveryStatus(t *testing.T) {
	t.Parallel()
	var failed []string
	for n, isLast := 1, false; !isLast; n++ {
		m := sim.New()
		disttest.OnGoroutines(t, 1, func(t *testing.T, group *dist.Group) {
			d, err := rig{Driver: m, sizes: defaultSizes}.twoSlots().tryOpen()
			must(t, err)
			params, g := graph.NewParams(d.Device), graph.New(d.Device)
			must(t, g.Backward(g.Param(params.Add("w", graph.Dims(2), graph.Glorot())).Sum()))
			m.FailCall(n)
			opt, err := group.Wrap(optim.NewSGD(params, 1))
			if err == nil {
				err = errors.Join(opt.Step(), group.Close())
			}
			if failure := m.Failure(); failure != nil {
				failed = append(failed, failure.Call)
				wantError(t, err, failure.Error())
			}
		})
		isLast = m.Failure() == nil
		_ = m.Close() // a failed rank leaves its handles to the end of its process
	}
	for _, call := range []string{"GetUniqueId", "CommInitRank", "AllReduce", "CommDestroy"} {
		if !strings.Contains(fmt.Sprint(failed), "nccl"+call) {
			t.Errorf("the test never reached nccl%s", call)
		}
	}
}

func TestRanksDoNotWaitForEver(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		disttest.Hangs(t, func(t *testing.T) *exec.Device { return r.open(t).Device })
	})
}

// hangingNCCL is a driver in which one of NCCL's calls never ends, or else the sum that it queues.
type hangingNCCL struct {
	driver.Driver
	where  string
	summed *atomic.Bool
}

type hangingContext struct {
	driver.Context
	hangingNCCL hangingNCCL
}

func (h hangingNCCL) Retain(ordinal int) (driver.Context, error) {
	ctx, err := h.Driver.Retain(ordinal)
	return hangingContext{ctx, h}, err
}

func (c hangingContext) hangIn(where string) {
	if c.hangingNCCL.where == where {
		time.Sleep(time.Hour)
	}
}

func (c hangingContext) NewComm(library string, id []byte, rank, size int) (driver.Comm, error) {
	c.hangIn("NewComm")
	return c.Context.NewComm(library, id, rank, size)
}

func (c hangingContext) DestroyComm(comm driver.Comm) error {
	c.hangIn("DestroyComm")
	return c.Context.DestroyComm(comm)
}

func (c hangingContext) AllReduce(s driver.Stream, comm driver.Comm, to, from plan.Addr, floats int) error {
	c.hangIn("AllReduce")
	c.hangingNCCL.summed.Store(true)
	return c.Context.AllReduce(s, comm, to, from, floats)
}

func (c hangingContext) WaitStream(s driver.Stream) error {
	if c.hangingNCCL.summed.Load() {
		c.hangIn("stream")
	}
	return c.Context.WaitStream(s)
}

// Each case is a process, which must get to its exit with the device closed on the way.
func TestRanksEndWhenNCCLHangs(t *testing.T) {
	t.Parallel()
	for where, words := range map[string]string{
		"NewComm":     "Wrap: waited 2s for NCCL to connect",
		"AllReduce":   "Step: waited 2s for NCCL to sum",
		"stream":      "Step: waited 2s for NCCL to sum",
		"DestroyComm": "Close: waited 2s for NCCL to disconnect",
	} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			if !*isChild {
				out, err := osexec.Command(os.Args[0], "-child", "-test.v", "-test.timeout=1m", disttest.OnlyThis(t)).CombinedOutput()
				if err == nil || !strings.Contains(string(out), words) || strings.Contains(string(out), "test timed out") {
					t.Errorf("the process gave %v:\n%s", err, out)
				}
				return
			}
			r := rig{Driver: hangingNCCL{sim.New(), where, new(atomic.Bool)}, sizes: defaultSizes}
			disttest.OnGoroutines(t, 1, func(t *testing.T, group *dist.Group) {
				m := newTrainee(r.twoSlots().open(t).Device, 4)
				opt, err := group.Wrap(m.opt)
				must(t, err)
				must(t, errors.Join(m.g.Backward(m.record()), opt.Step()))
				disttest.Weights(t, m.params)
				must(t, group.Close())
			}, dist.Timeout(2*time.Second))
		})
	}
}

// The watchdog must tell a device that is stuck from one that has had no work for long.
func TestRanksMayIdleAfterASum(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		group, err := disttest.Over(disttest.Alone())
		must(t, err)
		m := newTrainee(simRig(t).open(t).Device, 4)
		opt, err := group.Wrap(m.opt)
		must(t, err)
		for range 2 {
			must(t, errors.Join(m.g.Backward(m.record()), opt.Step()))
			time.Sleep(24 * time.Hour)
		}
		must(t, group.Close())
	})
}
