package device

import (
	"sync"

	"github.com/shoal-ml/shoal/internal/plan"
)

// queueDepth holds a backward pass, its update and the next forward pass.
const queueDepth = 3

// Queue runs copies of plans in order, on a goroutine that lives only while
// there are some.
type Queue struct {
	run   func(*plan.Plan)
	serve func() // drain, bound once

	mu       sync.Mutex
	finished sync.Cond
	// Plan number n is in slot n % queueDepth, for n from done up to added.
	slots       [queueDepth]planCopy
	added, done int
	shrinkUpTo  int // the plans before this number give up their slots' memory
}

// NewQueue returns an empty one.
func NewQueue(run func(*plan.Plan)) *Queue {
	q := &Queue{run: run}
	q.serve, q.finished.L = q.drain, &q.mu
	return q
}

// IsBusy reports whether a plan is unfinished.
func (q *Queue) IsBusy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.done < q.added
}

// maxQueuedFloats bounds the uploads that a queue makes a copy of.
const maxQueuedFloats = 1 << 20

// Offer queues a plan if that is worth it, or if it has to follow others. Otherwise it waits for
// those, and reports that the caller must run the plan.
func (q *Queue) Offer(p *plan.Plan, isWorthIt bool) (isQueued bool) {
	if !isWorthIt && !q.IsBusy() {
		return false
	}
	floats := 0
	for _, t := range p.Uploads {
		floats += len(t.Host)
	}
	if floats > maxQueuedFloats {
		q.Wait()
		return false
	}
	q.add(p)
	return true
}

// add queues a plan, as soon as there is room.
func (q *Queue) add(p *plan.Plan) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.added-q.done == queueDepth {
		q.finished.Wait()
	}
	q.slots[q.added%queueDepth].set(p)
	if q.added++; q.added-q.done == 1 {
		go q.serve()
	}
}

// Wait returns when the plans that are in the queue now are done.
func (q *Queue) Wait() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for last := q.added; q.done < last; {
		q.finished.Wait()
	}
}

// Shrink gives up the memory of the free slots, and of the others once they are free.
func (q *Queue) Shrink() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shrinkUpTo = q.added
	for n := q.added; n < q.done+queueDepth; n++ {
		q.slots[n%queueDepth] = planCopy{}
	}
}

func (q *Queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.done < q.added {
		p := &q.slots[q.done%queueDepth].Plan
		q.mu.Unlock()
		q.run(p)
		clear(p.Steps) // they would keep weights alive
		p.Reset()
		q.mu.Lock()
		if q.done < q.shrinkUpTo {
			q.slots[q.done%queueDepth] = planCopy{}
		}
		q.done++
		q.finished.Broadcast()
	}
}

// planCopy is a bound plan that shares only its downloads' Host with the original.
type planCopy struct {
	plan.Plan
	uploaded []float32
}

// set fills an empty copy.
func (c *planCopy) set(p *plan.Plan) {
	c.Steps, c.Serial = append(c.Steps, p.Steps...), p.Serial
	c.Seqs = append(c.Seqs, p.Seqs...)
	c.Words = append(c.Words, p.Words...)
	c.Downloads = append(c.Downloads, p.Downloads...)
	c.uploaded = c.uploaded[:0]
	for _, t := range p.Uploads {
		c.uploaded = append(c.uploaded, t.Host...)
	}
	rest := c.uploaded
	for _, t := range p.Uploads {
		c.Upload(t.Addr, rest[:len(t.Host)])
		rest = rest[len(t.Host):]
	}
}
