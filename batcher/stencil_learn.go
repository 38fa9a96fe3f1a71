package batcher

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/tape"
)

// learn makes a stencil of a group that addGroup has just given its key, if it can.
func (g *grouper) learn(root int32) {
	first := g.uses[root].next
	if len(g.stencils.all) == maxStencils {
		return
	}
	for id := first; id < root; id++ {
		if g.uses[id].next != id+1 {
			return
		}
	}
	s := &g.stencils.draft
	s.members, s.inputs, s.params, s.results = s.members[:0], s.inputs[:0], s.params[:0], s.results[:0]
	s.numbers = s.numbers[:0]
	for id := first; id <= root; id++ {
		if !g.learnMember(s, id, first, root) {
			return
		}
	}
	for _, id := range g.results {
		s.results = append(s.results, id-first)
	}
	s.key, s.root = g.key, use{cost: g.uses[root].cost, flags: g.uses[root].flags & weighted}
	g.bind(s)
	g.addStencil(s, g.stencils.bucket(root, &g.tape.Nodes[root]))
}

func (g *grouper) learnMember(s *stencil, id, first, root int32) bool {
	t, u := g.tape, &g.uses[id]
	n := &t.Nodes[id]
	m := stencilNode{kind: kindOf(n), dataKnown: math.MaxUint64}
	if isNumbered(n) {
		m.dataKnown, s.numbers = math.MaxUint32<<32, append(s.numbers, uint8(id-first))
	}
	m.data = dataOf(n) & m.dataKnown
	arg := stencilArg{member: uint8(id - first), windows: u.windows, ofProduct: n.Op == tape.Product}
	arg.wide = !arg.ofProduct && n.Shape != t.Nodes[root].Shape
	if id == root || arg.ofProduct {
		arg.windows = 1
	}
	if id != root && u.flags&escapes == 0 {
		m.private = math.MaxUint64
	}
	for k, a := range t.ArgsOf(n) {
		arg.arg = uint8(k)
		switch shift := 32 * k; {
		case a >= first:
			m.args, m.known, m.relative = m.args|uint64(a-first)<<shift, m.known|math.MaxUint32<<shift, m.relative|1<<shift
		case n.Op == tape.Part:
			return false // the group depends on what the whole is
		case !arg.ofProduct && t.Nodes[a].Shape != n.Shape:
			return false
		case arg.ofProduct || t.Nodes[a].Op != tape.Param:
			s.inputs = append(s.inputs, arg)
		case g.uses[root].flags&weighted != 0 && t.Nodes[a].Shape.IsVector() && g.canShare(a, int32(t.Nodes[root].Shape)):
			param := arg
			param.slot, m.known = t.Nodes[a].Attr, m.known|math.MaxUint32<<shift
			s.params = append(s.params, param)
		default:
			return false
		}
	}
	s.members = append(s.members, m)
	return n.Shape.IsVector()
}

// addStencil puts a copy of a draft into a bucket, unless it has one already.
func (g *grouper) addStencil(draft *stencil, bucket *uint8) {
	all := g.stencils.all
	for number := *bucket; number != 0; number = all[number-1].next {
		old := &all[number-1]
		if old.flush != draft.flush {
			g.bind(old)
		}
		if slices.Equal(old.members, draft.members) && slices.Equal(old.params, draft.params) {
			return
		}
	}
	g.stencils.all = append(all, stencil{
		members: slices.Clone(draft.members), inputs: slices.Clone(draft.inputs), params: slices.Clone(draft.params),
		results: slices.Clone(draft.results), numbers: slices.Clone(draft.numbers), key: slices.Clone(draft.key), root: draft.root, next: *bucket,
	})
	*bucket = uint8(len(g.stencils.all))
}
