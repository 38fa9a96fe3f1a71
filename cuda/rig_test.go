package cuda

import (
	"flag"
	"fmt"
	"math"
	"os"
	osexec "os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shoal-ml/shoal/conformance/suite"
	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/native"
	"github.com/shoal-ml/shoal/cuda/internal/sim"
	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

var (
	gpuFlag = flag.String("gpu", "", `"require" or "absent": fail unless the machine has a GPU, or unless it has none`)
	isChild = flag.Bool("child", false, "this process was started for one test")
)

// gpu is the machine's driver, or nil for the reason in noGPU.
var (
	gpu   driver.Driver
	noGPU error
)

func TestMain(m *testing.M) {
	flag.Parse()
	suite.CollectRarely()
	if gpu, noGPU = native.New(); noGPU == nil {
		_, noGPU = gpu.Card(0)
	}
	fitting, found := "require", "the machine has a GPU"
	if noGPU != nil {
		fitting, found = "absent", noGPU.Error()
	}
	if *gpuFlag != "" && *gpuFlag != fitting {
		fmt.Fprintf(os.Stderr, "-gpu=%s, but %s\n", *gpuFlag, found)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// rig opens devices on one driver, in one way.
type rig struct {
	driver.Driver
	sizes
	real    bool
	ordinal int
	isEager bool // it leaves plans to the background whatever became of earlier ones

	// These disguise the machine.
	capability    int
	noCooperation bool
	noNCCL        bool
	futurePTX     bool
	libraries     []string      // in place of those that the device asks for
	isFull        *atomic.Bool  // if set, the card has no memory while it is true
	waits         *sync.RWMutex // if set, no event is done while it is locked
	// If set, it is told of each Launch, Record and Leave before that is made. Its error fails the first two.
	before func(call string) error
}

type disguisedContext struct {
	driver.Context
	rig rig
}

func (r rig) Retain(ordinal int) (driver.Context, error) {
	ctx, err := r.Driver.Retain(ordinal)
	return disguisedContext{ctx, r}, err
}

func (c disguisedContext) LoadKernel(k device.Kernel, sharedBytes int) (driver.Kernel, error) {
	if c.rig.futurePTX {
		k.PTX, k.Driver = strings.Replace(k.PTX, ".version 8.", ".version 98.", 1), 99000
	}
	return c.Context.LoadKernel(k, sharedBytes)
}

func (c disguisedContext) NewBLAS(libraries []string, s driver.Stream, workspace plan.Addr, bytes int64) (driver.BLAS, error) {
	if c.rig.libraries != nil {
		libraries = c.rig.libraries
	}
	return c.Context.NewBLAS(libraries, s, workspace, bytes)
}

func (c disguisedContext) Alloc(bytes int64) (plan.Addr, error) {
	if c.rig.isFull != nil && c.rig.isFull.Load() {
		bytes = 1 << 50
	}
	return c.Context.Alloc(bytes)
}

func (c disguisedContext) WaitEvent(e driver.Event) error {
	if c.rig.waits != nil {
		c.rig.waits.RLock()
		defer c.rig.waits.RUnlock()
	}
	return c.Context.WaitEvent(e)
}

func (c disguisedContext) announce(call string) error {
	if c.rig.before == nil {
		return nil
	}
	return c.rig.before(call)
}

func (c disguisedContext) Launch(s driver.Stream, k driver.Kernel, l driver.Launch) error {
	if err := c.announce("Launch"); err != nil {
		return err
	}
	return c.Context.Launch(s, k, l)
}

func (c disguisedContext) Record(s driver.Stream, e driver.Event) error {
	if err := c.announce("Record"); err != nil {
		return err
	}
	return c.Context.Record(s, e)
}

func (c disguisedContext) Leave() error {
	_ = c.announce("Leave")
	return c.Context.Leave()
}

func (r rig) Card(ordinal int) (driver.Card, error) {
	card, err := r.Driver.Card(ordinal)
	if r.capability != 0 {
		card.Capability = r.capability
	}
	card.Cooperative = card.Cooperative && !r.noCooperation
	return card, err
}

// plain returns a rig with no cooperative launch and no fast tensor cores, on which every
// product goes to cuBLAS.
func (r rig) plain() rig {
	r.noCooperation, r.wide = true, 0
	if card, err := r.Card(0); err == nil {
		r.capability = min(card.Capability, 75)
	}
	return r
}

// cramped returns a rig that takes its card for a tiny one, so that small steps get
// the methods of wide ones: long spans, and patches of every shape on tensor cores. Small plans get heads.
func (r rig) cramped() rig {
	r.fill, r.early, r.tensor = 1, 1, table.Tensor{From: 1, Processors: 8, Narrow: 1, Queries: 1}
	return r
}

// inBackground returns a rig that leaves every plan with no downloads to another core.
func (r rig) inBackground() rig {
	r.isEager = true
	return r
}

type eager struct{ *backend }

func (b eager) Run(p *plan.Plan) error {
	b.background.pause.Store(0)
	return b.backend.Run(p)
}

// twoSlots returns a rig whose ring is as small as can overlap host and device.
func (r rig) twoSlots() rig {
	r.slots, r.slotBytes = 2, 4096
	return r
}

func simRig(t testing.TB) rig {
	m := sim.New()
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Errorf("the simulated driver reports:\n%v", err)
		}
	})
	r := rig{Driver: m, sizes: defaultSizes}
	r.slotBytes = 256 << 10
	return r
}

func gpuRig(t testing.TB) rig {
	if noGPU != nil {
		t.Skip(noGPU)
	}
	return rig{Driver: gpu, sizes: defaultSizes, real: true}
}

// onBoth runs a test on the simulated driver and on the GPU, beside other tests.
func onBoth(t *testing.T, test func(*testing.T, rig)) {
	t.Parallel()
	t.Run("sim", func(t *testing.T) { t.Parallel(); test(t, simRig(t)) })
	t.Run("gpu", func(t *testing.T) { t.Parallel(); test(t, gpuRig(t)) })
}

// inOwnProcess runs a GPU test in a new process, while this one uses no GPU.
func inOwnProcess(t *testing.T, test func(*testing.T, rig)) {
	r := gpuRig(t)
	if *isChild {
		test(t, r)
		return
	}
	out, err := osexec.Command(os.Args[0], "-child", "-gpu=require", "-test.v", "-test.timeout=5m",
		fmt.Sprint("-test.short=", testing.Short()), "-test.run=^"+t.Name()+"$").CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Error(err)
	}
}

// testDevice is a device with its insides.
type testDevice struct {
	*exec.Device
	backend *backend
	stall   func() // keeps the stream busy for longer than the host takes to queue a plan
}

func (r rig) tryOpen(options ...exec.Option) (testDevice, error) {
	cfg, err := device.NewConfig(options)
	if err != nil {
		return testDevice{}, err
	}
	b, err := newBackend(r, r.ordinal, cfg, r.sizes)
	if err != nil {
		return testDevice{}, err
	}
	var outer device.Backend = b
	if r.isEager {
		b.background.from, outer = 1, eager{b}
	}
	return testDevice{Device: door.NewDevice(outer, cfg).(*exec.Device), backend: b, stall: func() {}}, nil
}

func (r rig) open(t testing.TB, options ...exec.Option) testDevice {
	t.Helper()
	d, err := r.tryOpen(options...)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

// openStalling gives a GPU its stall, a long copy. The simulated driver is always stalled.
func (r rig) openStalling(t testing.TB) testDevice {
	const bytes = 32 << 20
	d := r.open(t)
	if b := d.backend; r.real {
		to, err := b.Alloc(bytes)
		must(t, err)
		var from []byte
		must(t, b.call(func() (err error) { from, err = b.ctx.AllocPinned(bytes); return err }))
		b.own(func() error { return b.ctx.FreePinned(from) })
		d.stall = func() { must(t, b.call(func() error { return b.ctx.Upload(b.stream, to, from) })) }
	}
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, w := range words {
		if err == nil || !strings.Contains(err.Error(), w) {
			t.Errorf("got the error %v, want one with %q", err, w)
		}
	}
}

// differ returns an error unless each value is within tolerance·(1 + |want|).
func differ(got, want []float32, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d values, want %d", len(got), len(want))
	}
	if err := sim.CheckRead(got); err != nil {
		return err
	}
	for i, w := range want {
		if !(math.Abs(float64(got[i]-w)) <= tolerance*(1+math.Abs(float64(w)))) {
			return fmt.Errorf("value %d of %d is %g, want %g", i, len(want), got[i], w)
		}
	}
	return nil
}

// scaled returns full, or short when tests are asked to be brief.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}
