package exec

import (
	"fmt"
	goruntime "runtime"

	"go.uber.org/zap"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
)

// Errors that calls on a device, or on its graphs, parameters and optimizers,
// may wrap, for errors.Is. Package graph has the others.
var (
	// ErrOutOfMemory means that the device or its MemoryLimit had no room. The
	// failed call changed nothing, and smaller work still runs.
	ErrOutOfMemory = device.ErrOutOfMemory
	// ErrClosed means that a device, graph or collection was used after Close.
	ErrClosed = device.ErrClosed
	// ErrDeviceLost means that a GPU has failed for good. All later calls say so.
	ErrDeviceLost = device.ErrLost
)

// Device is a processor and its memory.
type Device struct{ rt *runtime }

// NewCPU opens a device that runs on this machine's cores. If an option is invalid,
// everything done with the device returns an error that wraps graph.ErrArgument.
func NewCPU(options ...Option) *Device {
	var backend device.Backend
	cfg, err := device.NewConfig(options)
	if err == nil {
		backend, err = newCPU(cfg)
	}
	if err != nil {
		return &Device{&runtime{err: fmt.Errorf("exec.NewCPU: %w", err)}}
	}
	return open(backend, cfg)
}

func open(backend device.Backend, cfg device.Config) *Device {
	info := backend.Info()
	cfg.Logger.Info("device opened", zap.String("device", info.Name))
	rt := &runtime{backend: backend, info: info, layouts: make(chan *layout, spareLayouts)}
	rt.log, rt.locks.Weights.Released = rt.held.hold(cfg.Logger), rt.held.release
	rt.quota.Limit = cfg.MemoryLimit
	rt.heap = newHeap(backend, cfg.MemoryLimit, rt.log)
	rt.trimmer.init(rt)
	rt.garbage.floor = goHeapBytes()
	// The garbage collector sees neither a backend's workers nor its memory. Closing waits
	// for queued work, which a cleanup must not.
	rt.cleanup = goruntime.AddCleanup(rt, func(b device.Backend) { go b.Close() }, backend)
	return &Device{rt}
}

func (d *Device) inside() *runtime {
	if d == nil || d.rt == nil {
		return &runtime{err: args.Errorf("no device: use exec.NewCPU or cuda.Open")}
	}
	return d.rt
}

// String names the device, as in "cpu (avx512, 8 threads)".
func (d *Device) String() string { return d.inside().info.Name }

// Wait returns when all queued work is done. Reading a value waits by itself, so
// only timing needs this.
func (d *Device) Wait() error { return d.inside().Wait() }

// Close finishes queued work and releases the device with all its memory. Its
// graphs and parameters then fail with ErrClosed. Closing twice is harmless.
func (d *Device) Close() error { return d.inside().close() }
