package merge

import (
	"unsafe"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Request is a tape, and the values that it has kept. From Begin until its read is done or has
// failed, whoever runs the merger owns it.
type Request struct {
	Versions

	tape    *tape.Tape
	planner planning.Planner // of the tape; it only finds repeats
	roles   *Roles
	// isAlone says that it learns no roles from other requests, and so keeps more.
	isAlone bool

	nodes   []node // of all reads so far
	dropped dropped
	memory
	read
}

// node is what a request knows of one on its tape.
type node struct {
	addr     plan.Addr // of its value, or 0
	block    int32     // in which that lies, plus 1; 0 if the memory is not the request's
	original int32     // the node of an earlier read that it repeats, plus 1

	lastReader int32 // in the read that computes it; 0 for none, or forGood

	role     role
	context  uint16
	revivals uint8 // how often it has been computed again, up to 2
	isListed bool
}

// NewRequest returns that of a tape which is empty.
func NewRequest(t *tape.Tape, planner planning.Planner, rt device.Runtime, shared *Roles) *Request {
	r := &Request{tape: t, planner: planner, roles: shared}
	if shared == nil {
		r.roles, r.isAlone = new(Roles), true
	}
	r.holdings = device.NewHoldings(r, rt)
	return r
}

// TakeOver makes an empty request stand for the first nodes of its tape, which the planner has
// computed. Their memory must last until the request is reset.
func (r *Request) TakeOver(nodes int32) {
	r.list(nodes)
	for _, id := range r.todo {
		r.nodes[id].addr = r.planner.Value(id)
	}
}

// HasValue reports whether a node of an earlier read has been kept.
func (r *Request) HasValue(id int32) bool { return r.nodes[id].addr != 0 }

// Capacity returns the bytes that its lists have room for.
func (r *Request) Capacity() int { return int(unsafe.Sizeof(node{}))*cap(r.nodes) + 4*cap(r.todo) }

// Reset follows a reset of the tape.
func (r *Request) Reset() {
	r.Versions.release()
	r.holdings.Release()
	clear(r.blocks)
	r.nodes, r.blocks = r.nodes[:0], r.blocks[:0]
	r.Truncate(0)
	if r.isAlone {
		*r.roles = Roles{}
	}
}

// Truncate follows the tape back to so many nodes.
func (r *Request) Truncate(nodes int) {
	for ; len(r.nodes) > nodes; r.nodes = r.nodes[:len(r.nodes)-1] {
		r.release(int32(len(r.nodes) - 1))
	}
	if int(r.dropped.seen) > nodes {
		r.dropped = dropped{}
	}
	r.into, r.carried = nil, r.carried[:0]
}

// AliasOf returns the node that another is only an alias of, or -1. Such a node is never kept,
// since it is larger than what it views, belongs to all requests, or repeats an earlier one.
func (r *Request) AliasOf(id int32) int32 {
	if n := &r.tape.Nodes[id]; isAlias(r.tape, n) {
		return n.Args[0]
	}
	return r.nodes[id].original - 1
}

func isAlias(t *tape.Tape, n *tape.Node) bool {
	return n.Op.IsView() && (n.Op == tape.Repeat || t.Nodes[n.Args[0]].Op == tape.Param)
}

// source returns the node whose value a reader of another needs, or -1 for a parameter.
func (r *Request) source(id int32) int32 {
	for r.tape.Nodes[id].Op != tape.Param {
		original := r.AliasOf(id)
		if original < 0 {
			return id
		}
		id = original
	}
	return -1
}
