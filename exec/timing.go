package exec

import (
	"time"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (rt *runtime) Time(p *plan.Plan) (device.Timing, error) {
	if err := rt.enter(); err != nil {
		return device.Timing{}, err
	}
	defer rt.leave()
	p.Serial = true // which keeps the steps in their order
	start := time.Now()
	kept, scratch, err := rt.bind(p)
	if err != nil {
		return device.Timing{}, err
	}
	defer rt.free(scratch)
	planning, times := time.Since(start), make([]time.Duration, len(p.Steps))
	_, err = rt.timeWhole(&plan.Plan{Uploads: p.Uploads})
	var one plan.Plan
	for i := 0; i < len(times) && err == nil; i++ {
		s := &p.Steps[i]
		one.Reset()
		one.Add(*s, ownSeqs(&one, p, p.In(s)), ownSeqs(&one, p, p.Out(s)), ownSeqs(&one, p, p.Dim(s)))
		times[i], err = rt.timeWhole(&one)
	}
	return device.Timing{Kept: kept, Scratch: scratch.Bytes, Planning: planning, Steps: times}, err
}

func (rt *runtime) timeWhole(p *plan.Plan) (time.Duration, error) {
	start := time.Now()
	err := rt.backend.Run(p)
	if err == nil {
		err = rt.backend.Wait()
	}
	return time.Since(start), err
}

// ownSeqs copies sequences with their tables, so that a GPU uploads only those.
func ownSeqs(to, from *plan.Plan, seqs []plan.Seq) (own []plan.Seq) {
	for _, s := range seqs {
		if s.Listed {
			s = to.List(from.Table(s))
		}
		own = append(own, s)
	}
	return own
}
