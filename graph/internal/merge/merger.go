// Package merge flushes the tapes of many requests as one.
package merge

import (
	"cmp"
	"errors"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph/internal/eval"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Merger copies the pending nodes of some requests to one tape, computes that, tells each
// request where its values are, and empties the tape. So it holds nothing from flush to
// flush, and a request's nodes go when it ends.
type Merger struct {
	copier
	rt      device.Runtime
	eval    *eval.Evaluator
	gather  plan.Gatherer
	targets []int32
	got     []float32
}

// New returns a merger.
func New(rt device.Runtime, strategy batcher.Strategy, cfg planning.Config) *Merger {
	m := &Merger{rt: rt, copier: copier{slots: map[*weights.Param]int32{}}}
	cfg.Inference = true
	m.eval = eval.New(&m.to, rt, strategy, cfg)
	return m
}

// Serve sends every request of a batch its answer.
func (m *Merger) Serve(batch []*Request) {
	err := m.flush(batch)
	// One request may be to blame, as by closed parameters or by its size.
	if half := len(batch) / 2; err != nil && half > 0 {
		m.Serve(batch[:half])
		m.Serve(batch[half:])
		return
	}
	for _, r := range batch {
		r.Served <- err
	}
}

func (m *Merger) flush(batch []*Request) error {
	defer m.reset()
	if err := m.moveOut(batch); err != nil {
		return err
	}
	err := m.start(batch)
	if err == nil && len(m.targets) > 0 {
		err = m.rt.Wait()
	}
	if err != nil {
		for _, r := range batch {
			r.unmerge()
		}
		return err
	}
	m.deliver(batch)
	return nil
}

func (m *Merger) reset() {
	m.eval.Reset()
	m.copier.reset()
	m.targets = m.targets[:0]
}

// moveOut ends the loans of requests that have come back for another flush.
func (m *Merger) moveOut(batch []*Request) (err error) {
	moved := 0
	for _, r := range batch {
		if err = r.moveOut(&m.gather); err != nil {
			break
		}
		moved++
	}
	ran := m.eval.Copy(&m.gather)
	for _, r := range batch[:moved] {
		r.repay()
	}
	return cmp.Or(err, ran)
}

// errFull reaches no user, as one request fits by itself.
var errFull = errors.New("the requests do not fit on one tape")

// start merges the requests and hands their work to the device, while no weight can change.
func (m *Merger) start(batch []*Request) error {
	weights := &m.rt.Locks().Weights
	weights.RLock()
	defer weights.RUnlock()
	size := 0
	for i, r := range batch {
		if i > 0 && !m.to.HasRoomFor(r.tape.Len()) {
			return errFull
		}
		if m.targets = m.copyRequest(r, m.targets); m.err != nil {
			return m.err
		}
		size += len(r.Into)
	}
	m.got = flat.Resized(m.got, size)
	return m.eval.Flush(append(m.targets, m.revived...), len(m.targets), m.got)
}

// deliver gives the requests what they have read, and lends them the flush's memory.
func (m *Merger) deliver(batch []*Request) {
	l := &loan{rt: m.rt, block: m.eval.Memory.Pop()}
	l.borrowers.Store(int32(len(batch)))
	got := m.got
	for _, r := range batch {
		got = got[copy(r.Into, got):]
		m.lend(r, l)
		r.unmerge()
		r.flushed = r.tape.Len()
	}
}

// lend tells a request where the values are that the flush has computed for it.
func (m *Merger) lend(r *Request, l *loan) {
	t := r.tape
	r.loan, r.addrs = l, flat.Zeroed(r.addrs, len(t.Nodes))
	note := func(id int32) {
		if addr := m.eval.Planner.Value(r.merged[id] - 1); addr != 0 && !isShared(t, &t.Nodes[id]) {
			r.addrs[id], r.lent = addr, append(r.lent, id)
		}
	}
	for _, id := range r.old {
		// Revert would free the value of a node from before its checkpoint.
		if r.addrs[id] == 0 && int(id) >= r.Checkpoint {
			note(id)
		}
	}
	for id := r.flushed.Nodes; id < len(t.Nodes); id++ {
		note(int32(id))
	}
}
