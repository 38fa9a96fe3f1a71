package exec

// Stats describes what a device has done since it was opened.
type Stats struct {
	Plans int64 // flushes, backward passes, updates and copies
	Steps int64 // batched operations in those plans
	Waits int64 // times that the host waited for results

	Precision string // of a GPU's matrix products, as it is in force

	PlainLaunches       int64 // GPU kernels that ran steps which do not depend on each other
	CooperativeLaunches int64 // GPU kernels that ran a chain of small steps
	BLASCalls           int64 // wide products that a GPU handed to cuBLAS
	NCCLCalls           int64 // buffers of gradients that a GPU handed to NCCL
	Stalls              int64 // times that the host waited for a GPU's staging buffer

	MemoryInUse int64 // bytes now held by graphs, parameters and optimizers
	MemoryPeak  int64 // the most that MemoryInUse has been
	MemoryOwned int64 // bytes taken from the system, in use or lately used
}

// Stats returns the device's statistics, which are zero once it is closed.
func (d *Device) Stats() Stats {
	rt := d.inside()
	if rt.enter() != nil {
		return Stats{}
	}
	defer rt.leave()
	rt.sweep()
	counters := rt.backend.Counters()
	s := Stats{
		Plans: rt.plans.Load(), Steps: rt.steps.Load(), Waits: rt.waits.Load(),
		Precision: rt.info.Precision, Stalls: counters.Stalls, BLASCalls: counters.BLASCalls, NCCLCalls: counters.NCCLCalls,
		PlainLaunches: counters.PlainLaunches, CooperativeLaunches: counters.CooperativeLaunches,
	}
	s.MemoryInUse, s.MemoryPeak, s.MemoryOwned = rt.heap.usage()
	return s
}
