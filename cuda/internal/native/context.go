//go:build cuda

package native

// #include "shim.h"
import "C"

import (
	"errors"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// context implements driver.Context. Its streams and events are those of package cu.
type context struct {
	card    cu.Device
	primary cu.CUContext
}

type kernel struct {
	module      cu.Module
	function    C.CUfunction
	sharedBytes int // of a block
}

// Enter pushes, so that Leave restores what other code had made current.
func (c *context) Enter() error {
	runtime.LockOSThread()
	err := cu.PushCurrentCtx(c.primary)
	if err != nil {
		runtime.UnlockOSThread()
	}
	return check("cuCtxPushCurrent", err)
}

func (*context) Leave() error {
	defer runtime.UnlockOSThread()
	return status("cuCtxPopCurrent", C.shoal_pop_context())
}

func (c *context) Release() error {
	return check("cuDevicePrimaryCtxRelease", c.card.ReleasePrimaryCtx())
}

func (*context) Alloc(bytes int64) (plan.Addr, error) {
	addr, err := cu.MemAlloc(bytes)
	return plan.Addr(addr), check("cuMemAlloc", err)
}

func (*context) Free(addr plan.Addr) error { return check("cuMemFree", cu.MemFree(cu.DevicePtr(addr))) }

func (*context) AllocPinned(bytes int) ([]byte, error) {
	var host unsafe.Pointer
	if err := status("cuMemHostAlloc", C.cuMemHostAlloc(&host, C.size_t(bytes), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(host), bytes), nil
}

func (*context) FreePinned(host []byte) error {
	return check("cuMemFreeHost", cu.MemFreeHost(unsafe.Pointer(&host[0])))
}

// NewStream's stream does not synchronise with the legacy default stream.
func (*context) NewStream() (driver.Stream, error) {
	s, err := cu.MakeStream(cu.NonBlocking)
	return s, check("cuStreamCreate", err)
}

func (*context) DestroyStream(s driver.Stream) error {
	stream := s.(cu.Stream)
	return check("cuStreamDestroy", stream.Destroy())
}

func (*context) NewEvent() (driver.Event, error) {
	e, err := cu.MakeEvent(cu.DisableTiming)
	return e, check("cuEventCreate", err)
}

func (*context) DestroyEvent(e driver.Event) error {
	event := e.(cu.Event)
	return check("cuEventDestroy", cu.DestroyEvent(&event))
}

func (*context) LoadKernel(k device.Kernel, sharedBytes int) (driver.Kernel, error) {
	module, err := cu.LoadData(k.PTX)
	if err != nil {
		return nil, check("cuModuleLoadData", err)
	}
	function, err := module.Function(k.Entry)
	if err != nil {
		return nil, errors.Join(check("cuModuleGetFunction", err), check("cuModuleUnload", module.Unload()))
	}
	// A cu.Function is a CUfunction with no accessor, and its own Launch allocates.
	raw := *(*C.CUfunction)(unsafe.Pointer(&function))
	result := C.cuFuncSetAttribute(raw, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(sharedBytes))
	if err := status("cuFuncSetAttribute", result); err != nil {
		return nil, errors.Join(err, check("cuModuleUnload", module.Unload()))
	}
	return &kernel{module, raw, sharedBytes}, nil
}

func (*context) UnloadKernel(k driver.Kernel) error {
	return check("cuModuleUnload", k.(*kernel).module.Unload())
}

func (*context) Occupancy(k driver.Kernel, threads int) (int, error) {
	var blocks C.int
	result := C.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, k.(*kernel).function, C.int(threads), C.size_t(k.(*kernel).sharedBytes))
	return int(blocks), status("cuOccupancyMaxActiveBlocksPerMultiprocessor", result)
}

func (*context) Upload(s driver.Stream, to plan.Addr, from []byte) error {
	return check("cuMemcpyHtoDAsync",
		cu.MemcpyHtoDAsync(cu.DevicePtr(to), unsafe.Pointer(&from[0]), int64(len(from)), s.(cu.Stream)))
}

func (*context) Download(s driver.Stream, to []byte, from plan.Addr) error {
	return check("cuMemcpyDtoHAsync",
		cu.MemcpyDtoHAsync(unsafe.Pointer(&to[0]), cu.DevicePtr(from), int64(len(to)), s.(cu.Stream)))
}

func (*context) Launch(s driver.Stream, k driver.Kernel, l driver.Launch) error {
	launch := C.shoal_launch{
		function: k.(*kernel).function, stream: rawStream(s), blocks: C.unsigned(l.Blocks), threads: C.unsigned(l.Threads),
		shared_bytes: C.unsigned(k.(*kernel).sharedBytes),
		args:         [...]C.uint64_t{C.uint64_t(l.Steps), C.uint64_t(l.Count), C.uint64_t(l.Tiles), C.uint64_t(l.Done)},
	}
	if l.Cooperative {
		return status("cuLaunchCooperativeKernel", C.shoal_launch_cooperative(launch))
	}
	return status("cuLaunchKernel", C.shoal_launch_plain(launch))
}

func (*context) Record(s driver.Stream, e driver.Event) error {
	return check("cuEventRecord", e.(cu.Event).Record(s.(cu.Stream)))
}

func (*context) Reached(e driver.Event) (bool, error) {
	err := e.(cu.Event).Query()
	if errors.Is(err, cu.NotReady) {
		return false, nil
	}
	return err == nil, check("cuEventQuery", err)
}

func (*context) WaitEvent(e driver.Event) error {
	return check("cuEventSynchronize", e.(cu.Event).Synchronize())
}

func (*context) WaitStream(s driver.Stream) error {
	return check("cuStreamSynchronize", s.(cu.Stream).Synchronize())
}

func rawStream(s driver.Stream) C.CUstream { return C.CUstream(unsafe.Pointer(s.(cu.Stream).C())) }

// FreeMemory returns the bytes that are free on the card, for all processes.
func (*context) FreeMemory() (int64, error) {
	free, _, err := cu.MemInfo()
	return free, check("cuMemGetInfo", err)
}
