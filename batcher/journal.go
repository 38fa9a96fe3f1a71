package batcher

import (
	"slices"
	"time"

	"github.com/shoal-ml/shoal/batcher/internal/schedule"
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/plan"
)

// journal fills in an account, if there is one. It notes little while the planner is timed, and
// leaves the rest to Describe.
type journal struct {
	*account.Run
	batches []schedule.Batch // by task
	own     time.Duration    // spent on noting them, which no pass is charged
}

// mark is a moment in the making of a plan.
type mark struct {
	time           time.Time
	own            time.Duration
	steps, buffers int
}

func (j *journal) mark(p *plan.Plan) mark {
	if j.Run == nil {
		return mark{}
	}
	return mark{time.Now(), j.own, len(p.Steps), len(p.Buffers)}
}

// notePass tells the journal of a pass that has run since a mark.
func (j *journal) notePass(name string, start mark) {
	if j.Run != nil {
		j.addPass(name, start)
	}
}

func (j *journal) addPass(name string, start mark) {
	j.AddTime(name, time.Since(start.time)-(j.own-start.own))
}

// note tells the journal of a batch that has been lowered since a mark.
func (p *planner) note(b schedule.Batch, out *plan.Plan, start mark) {
	if p.journal.Run != nil {
		p.noteBatch(b, out, start)
	}
}

func (p *planner) noteBatch(b schedule.Batch, out *plan.Plan, start mark) {
	j, now := &p.journal, time.Now()
	task := account.Task{
		Kind: account.KindID(p.cells.Ops[b[0].Op].Signature), Host: now.Sub(start.time),
		EndStep: len(out.Steps), FirstBuffer: start.buffers, EndBuffer: len(out.Buffers),
	}
	if len(out.Steps) > start.steps {
		task.Width = b.Rows()
		if last := &out.Steps[len(out.Steps)-1]; last.Kind == plan.Product {
			task.Width = last.Rows
		}
	}
	j.Tasks, j.batches = append(j.Tasks, task), append(j.batches, slices.Clone(b))
	j.own += time.Since(now)
}
