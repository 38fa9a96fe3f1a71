package graph

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// merger flushes many requests as one. It copies their pending nodes into one graph,
// runs that, tells each request where its values are, and empties the graph. So it
// holds nothing from flush to flush, and a request's nodes go when it ends.
type merger struct {
	g       *Graph
	gather  plan.Gatherer
	targets []int32
	got     []float32

	// The request being copied.
	r           *request
	attrs, data int     // what to add to a position in its tape's
	old         []int32 // the older nodes, of all requests in turn, that were needed
	oldEnds     []int
	revived     []int32 // those, on the merged tape, that had no value
}

func newMerger(rt device.Runtime, c config) *merger {
	c.debug, c.recordSites = false, false // the requests' own graphs check
	return &merger{g: newGraph(rt, c)}
}

// serve answers every request of a batch.
func (m *merger) serve(batch []*request) {
	err := m.flush(batch)
	// One request may be to blame, as by closed parameters or by its size.
	if half := len(batch) / 2; err != nil && half > 0 {
		m.serve(batch[:half])
		m.serve(batch[half:])
		return
	}
	for _, r := range batch {
		r.served <- err
	}
}

func (m *merger) flush(batch []*request) error {
	defer m.g.clear()
	if err := m.moveOut(batch); err != nil {
		return err
	}
	err := m.start(batch)
	if err == nil && len(m.targets) > 0 {
		err = m.g.rt.Wait()
	}
	var lent *loan
	if err == nil {
		lent = &loan{block: m.g.memory.Pop()}
		lent.borrowers.Store(int32(len(batch)))
	}
	got, from := m.got, 0
	for i, r := range batch {
		old := m.old[from:m.oldEnds[i]]
		if from = m.oldEnds[i]; err == nil {
			got = got[copy(r.into, got):]
			m.lend(r, lent, old)
		}
		for _, id := range old {
			r.merged[id] = 0
		}
		clear(r.merged[r.flushed.Nodes:])
		if err == nil {
			r.flushed = r.g.tape.Len()
		}
	}
	return err
}

// start merges the requests and hands their work to the device, while no weight can change.
func (m *merger) start(batch []*request) error {
	weights := &m.g.rt.Locks().Weights
	weights.RLock()
	defer weights.RUnlock()
	size := 0
	m.targets, m.old, m.oldEnds, m.revived = m.targets[:0], m.old[:0], m.oldEnds[:0], m.revived[:0]
	for _, r := range batch {
		m.merge(r)
		size += len(r.into)
	}
	if m.got = flat.Resized(m.got, size); m.g.err != nil {
		return m.g.err
	}
	return m.g.flush(append(m.targets, m.revived...), len(m.targets), m.got)
}

// moveOut ends the loans of requests that have come back for another flush.
func (m *merger) moveOut(batch []*request) (err error) {
	moved := 0
	for _, r := range batch {
		if err = r.moveOut(&m.gather); err != nil {
			break
		}
		moved++
	}
	// This plan needs no memory, so only a lost device can fail it.
	ran := m.g.run(m.g.planner, func(p *plan.Plan) error { m.gather.AddTo(p); return nil })
	for _, r := range batch[:moved] {
		r.repay()
	}
	return cmp.Or(err, ran)
}

// merge copies a request's pending nodes, and what they need of its older ones.
func (m *merger) merge(r *request) {
	from, to := &r.g.tape, &m.g.tape
	m.r, m.attrs, m.data = r, len(to.Attrs)-r.flushed.Attrs, len(to.Data)-r.flushed.Data
	to.Attrs, to.Data = append(to.Attrs, from.Attrs[r.flushed.Attrs:]...), append(to.Data, from.Data[r.flushed.Data:]...)
	r.merged = flat.Zeroed(r.merged[:min(len(r.merged), len(from.Nodes))], len(from.Nodes))
	m.copyRoutineParams()
	for id := r.flushed.Nodes; id < len(from.Nodes) && m.g.err == nil; id++ {
		r.merged[id] = m.copy(&from.Nodes[id]) + 1
	}
	for _, id := range r.targets {
		m.targets = append(m.targets, m.idOf(id))
	}
	m.r, m.oldEnds = nil, append(m.oldEnds, len(m.old))
}

// copyRoutineParams copies the older parameters that the request's routines read. Left
// until they were needed, they would land inside a definition, where nodes get no value.
func (m *merger) copyRoutineParams() {
	for i := range m.r.g.routines {
		for _, id := range m.r.g.routines[i].params {
			if int(id) < m.r.flushed.Nodes {
				m.idOf(id)
			}
		}
	}
}

// idOf returns the id on the merged tape of an argument or a target.
func (m *merger) idOf(id int32) int32 {
	if id == noArg {
		return noArg
	}
	if merged := m.r.merged[id]; merged > 0 {
		return merged - 1
	}
	return m.copyOld(id)
}

// copyOld copies a node of an earlier flush: as its address, or, if it was fused away,
// with its arguments. That recursion stays within one group.
func (m *merger) copyOld(id int32) (merged int32) {
	r, g := m.r, m.g
	if g.err != nil {
		return noArg
	}
	if n := &r.g.tape.Nodes[id]; r.addrs[id] != 0 {
		g.tape.Attrs = append(g.tape.Attrs, uint64(r.addrs[id]))
		merged = g.add(tape.Extern, 0, uint32(len(g.tape.Attrs)-1), m.shapeOf(n), noArg, noArg).id
	} else if merged = m.copy(n); n.Op != tape.Param && n.Op != tape.Swap {
		m.revived = append(m.revived, merged)
	}
	m.old, r.merged[id] = append(m.old, id), merged+1
	return merged
}

func (m *merger) copy(n *tape.Node) int32 {
	from, g, attr := &m.r.g.tape, m.g, n.Attr
	switch {
	case n.Op == tape.Param:
		return m.param(attr).id
	case transposesParam(from, n):
		return m.param(from.Nodes[n.Args[0]].Attr).Transpose().id
	case n.Op.Variadic():
		args := from.ArgsOf(n)
		for _, a := range args {
			m.idOf(a)
		}
		g.ids = g.ids[:0]
		for _, a := range args {
			g.ids = append(g.ids, m.idOf(a))
		}
		if slices.Contains(g.ids, noArg) {
			return noArg
		}
		return g.addVariadic(n.Op, attr, m.shapeOf(n)).id
	case n.Op == tape.Product:
		attr = uint32(m.slotOf(attr))
	case n.Op == tape.Input:
		attr += uint32(m.data)
	case n.Op.HasAttrs():
		if attr += uint32(m.attrs); n.Op == tape.Lookup {
			g.tape.Attrs[attr] = uint64(m.slotOf(uint32(from.SlotOf(n))))
		}
	}
	return g.add(n.Op, n.Fn, attr, m.shapeOf(n), m.idOf(n.Args[0]), m.idOf(n.Args[1])).id
}

func (m *merger) param(slot uint32) Expr {
	p := m.r.param(slot)
	return m.g.Param(&p)
}

func (m *merger) slotOf(slot uint32) int {
	p := m.r.param(slot)
	return m.g.slotOf(&p)
}

func (m *merger) shapeOf(n *tape.Node) tape.ShapeID {
	if n.Shape.IsVector() {
		return n.Shape
	}
	return m.g.tape.Intern(m.r.g.tape.Shape(n.Shape))
}

// lend tells a request where the values are that the flush has computed for it.
func (m *merger) lend(r *request, l *loan, old []int32) {
	t := &r.g.tape
	r.loan, r.addrs = l, flat.Zeroed(r.addrs, len(t.Nodes))
	note := func(id int32, addr plan.Addr) {
		if n := &t.Nodes[id]; n.Op != tape.Param && !transposesParam(t, n) { // each flush has its own of those
			r.addrs[id], r.lent = addr, append(r.lent, id)
		}
	}
	planner, merged := m.g.planner, r.merged
	for _, id := range old {
		// Revert would free the value of a node from before its checkpoint.
		if addr := planner.Value(merged[id] - 1); addr != 0 && r.addrs[id] == 0 && int(id) >= r.g.checkpoints.nodes() {
			note(id, addr)
		}
	}
	for id := r.flushed.Nodes; id < len(t.Nodes); id++ {
		if addr := planner.Value(merged[id] - 1); addr != 0 {
			note(int32(id), addr)
		}
	}
}
