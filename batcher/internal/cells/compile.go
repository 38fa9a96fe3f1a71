package cells

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Compile sees to it that some targets will be in memory, and gives ops and columns to the flush's
// kinds. Only now is it known which of their nodes are read from outside.
func (f *Finder) Compile(targets []int32) {
	for _, id := range targets {
		f.dense(id)
	}
	f.forgetBodies()
	f.templateOf = f.templateOf[:0]
	for _, c := range f.cells[:f.cellKeys.Len()] {
		o := template.Options{Fuse: f.cfg.Runs(planning.Fuse), KeepAll: f.start.nodes > 0 && !c.inBody}
		f.templateOf = append(f.templateOf, f.Templates.Compile(c.nodes, o))
	}
	ops := int32(len(f.Ops))
	for i, fresh := range f.fresh {
		if k, t := &f.Kinds[int(f.start.Kinds)+i], f.templateOf[fresh.cell.number]; k.Count > 0 {
			k.Ops, k.End, ops = ops, ops+int32(len(t.Ops)), ops+int32(len(t.Ops))
			f.addColumns(k, fresh.cell, t)
		} else { // an instance seemed to have its context, until its operands were in memory
			k.Ops, k.End = ops, ops
		}
	}
	f.bySlot.Sort(len(f.found), int(f.slots), func(i int) int32 { return f.found[i].slot })
	columns := f.start.Columns
	for i, fresh := range f.fresh {
		if kind, t := f.start.Kinds+int32(i), f.templateOf[fresh.cell.number]; f.Kinds[kind].Count > 0 {
			for j := range t.Ops {
				f.addOp(kind, &t.Ops[j], columns)
			}
			columns += int32(len(t.Values))
		}
	}
	clear(f.templateOf)
}

func (f *Finder) addColumns(k *Kind, c *cell, t *template.Template) {
	places := f.Places[k.Places:]
	for i := range c.patterns {
		places[i].AttrVaries, places[i].Ragged = c.patterns[i].headMask&attrMask == 0, c.patterns[i].shapeMask == 0
	}
	for _, v := range t.Values {
		column := Column{k.Ops + int32(v.Op), k.Places + int32(v.Node), v.Extra, v.Extra || c.inBody && !c.nodes[v.Node].Escapes}
		if !v.Extra {
			places[v.Node].Op, places[v.Node].Column, f.ready[column.Place] = column.Op, int32(len(f.Columns)), true
		}
		f.Columns = append(f.Columns, column)
	}
}

func (f *Finder) addOp(kind int32, of *template.Op, columns int32) {
	k, fresh := &f.Kinds[kind], &f.fresh[kind-f.start.Kinds]
	nodes := f.nodesOf(fresh.cell, fresh.cell.first)
	op := Op{Op: of, Kind: kind, Place: k.Places + int32(of.Node), Sources: int32(len(f.Sources)), Column: columns + of.Result, Slot: -1}
	if of.Code.ReadsParam() {
		op.Slot = int32(f.Tape.SlotOf(&nodes[of.Node]))
		op.Version = f.Tape.Params[op.Slot].Weight.Version
	}
	if of.Code.Variadic() {
		f.addSource(fresh, Source{Form: List, After: -1, Index: k.Slots})
	}
	for i := range of.Args {
		a := &of.Args[i]
		s := f.sourceOf(fresh.cell, a, nodes, columns)
		s.Repeated, s.After = a.Repeated, -1
		if a.After != template.Outside {
			s.After = k.Ops + int32(a.After)
		}
		f.addSource(fresh, s)
	}
	op.End, op.Signature = int32(len(f.Sources)), f.signatureOf(&op)
	f.Ops = append(f.Ops, op)
}

func (f *Finder) sourceOf(c *cell, a *template.Arg, nodes []tape.Node, columns int32) Source {
	if a.Value != template.Outside {
		return Source{Form: Inner, Index: columns + a.Value, Windowed: a.Size != 0, Part: view.Ref{Offset: a.Offset, Size: a.Size}}
	}
	isThis := func(other arg) bool { return int(other.node) == a.Node && int(other.k) == a.K }
	if i := slices.IndexFunc(c.outside, isThis); i >= 0 {
		return Source{Form: Slot, Index: int32(i)}
	}
	if i := slices.IndexFunc(c.views, isThis); i >= 0 {
		return Source{Form: Slot, Index: int32(len(c.outside) + i)}
	}
	return Source{Form: Fixed, Operand: f.where[nodes[a.Node].Args[a.K]]}
}

// addSource completes one, and adds it.
func (f *Finder) addSource(k *freshKind, s Source) {
	first := len(f.reads)
	switch s.Form {
	case Inner:
		f.reads = append(f.reads, s.Index)
	case Fixed:
		f.reads = append(f.reads, f.Places[s.Operand.Place()].Column)
	default:
		for _, i := range f.bySlot.Bucket(int(k.firstSlot + s.Index)) {
			f.reads, s.Windowed = append(f.reads, f.Places[f.found[i].place].Column), s.Windowed || f.found[i].windowed
		}
		slices.Sort(f.reads[first:])
		f.reads = f.reads[:first+len(slices.Compact(f.reads[first:]))]
	}
	s.Reads = f.reads[first:]
	f.Sources = append(f.Sources, s)
}

// signatureOf leaves out sizes, indices, numbers and the count of arguments, and all weights but a product's.
func (f *Finder) signatureOf(op *Op) int32 {
	key := []uint64{uint64(op.Code) | uint64(op.Fn)<<8}
	switch op.Code {
	case tape.Elem:
		key = op.Program.Key
	case tape.Product:
		key[0] |= uint64(op.Slot) << 32
	}
	id, added := f.signatures.Intern(key...)
	if added {
		f.Signatures = append(f.Signatures, op.Code)
	}
	return id
}
