package tape

import "github.com/shoal-ml/shoal/internal/shape"

// ShapeID stands for a shape on one tape; equal shapes have equal ids. The id of
// a vector with no minibatch is its length, so the commonest shapes need no
// lookup. Other ids are negative.
type ShapeID int32

// IsVector reports whether the shape has one axis and no minibatch.
func (id ShapeID) IsVector() bool { return id > 0 }

// extents is what most callers need of an interned shape, without its 72 bytes.
type extents struct {
	size, rows int32
	columns    int32 // 0 unless it has two axes and no minibatch
	rank       int32
}

// Intern returns the id of a valid shape.
func (t *Tape) Intern(s shape.Shape) ShapeID {
	if s.Rank() == 1 && s.Batch() == 1 {
		return ShapeID(s.Dim(0))
	}
	key := [1 + shape.MaxRank]uint64{uint64(s.Batch())}
	for axis := range s.Rank() {
		key[1+axis] = uint64(s.Dim(axis))
	}
	id, added := t.shapes.Intern(key[:1+s.Rank()]...)
	if added {
		e := extents{size: int32(s.Size()), rows: int32(s.Dim(0)), rank: int32(s.Rank())}
		if s.Rank() == 2 && s.Batch() == 1 {
			e.columns = int32(s.Dim(1))
		}
		t.interned, t.extents = append(t.interned, s), append(t.extents, e)
	}
	return ShapeID(^id)
}

// Matrix is Intern for a valid shape of two axes. It remembers recent ones.
func (t *Tape) Matrix(rows, columns int) ShapeID {
	recent := &t.matrices[uint32(rows<<8+columns)*0x9e3779b1>>24]
	if i := int(^*recent); uint(i) >= uint(len(t.extents)) || int(t.extents[i].rows) != rows || int(t.extents[i].columns) != columns {
		*recent = t.Intern(shape.Of(rows, columns))
	}
	return *recent
}

// Stacked returns the shape of n tensors with no minibatch, joined along an axis that they lack.
func (t *Tape) Stacked(id ShapeID, axis, n int) ShapeID {
	if axis == 1 {
		return t.Matrix(t.Rows(id), n)
	}
	return t.Intern(t.Shape(id).With(axis, n))
}

// Rank returns the number of a shape's axes.
func (t *Tape) Rank(id ShapeID) int {
	if id.IsVector() {
		return 1
	}
	return int(t.extents[^id].rank)
}

// Rows returns the extent of a shape's first axis.
func (t *Tape) Rows(id ShapeID) int {
	if id.IsVector() {
		return int(id)
	}
	return int(t.extents[^id].rows)
}

// Columns returns the extent of the second axis of a shape that has two and no minibatch, or else 0.
func (t *Tape) Columns(id ShapeID) int {
	if id.IsVector() {
		return 0
	}
	return int(t.extents[^id].columns)
}

// Dim is Shape(id).Dim(axis), and spares a copy of the shape.
func (t *Tape) Dim(id ShapeID, axis int) int {
	switch {
	case axis == 0:
		return t.Rows(id)
	case id.IsVector():
		return 1
	case t.Columns(id) == 0:
		return t.interned[^id].Dim(axis)
	case axis == 1:
		return t.Columns(id)
	default:
		return 1
	}
}

// Shape returns the shape with an id.
func (t *Tape) Shape(id ShapeID) shape.Shape {
	if id.IsVector() {
		return shape.Of(int(id))
	}
	return t.interned[^id]
}

// Size returns the number of elements of a shape, the minibatch included.
func (t *Tape) Size(id ShapeID) int32 {
	if id.IsVector() {
		return int32(id)
	}
	return t.extents[^id].size
}

// SizeOf returns the number of elements of a node.
func (t *Tape) SizeOf(node int32) int { return int(t.Size(t.Nodes[node].Shape)) }
