package tape

import "github.com/shoal-ml/shoal/internal/shape"

// ShapeID stands for a shape on one tape; equal shapes have equal ids. The id of
// a vector with no minibatch is its length, so the commonest shapes need no
// lookup. Other ids are negative.
type ShapeID int32

// IsVector reports whether the shape has one axis and no minibatch.
func (id ShapeID) IsVector() bool { return id > 0 }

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
		t.interned, t.sizes = append(t.interned, s), append(t.sizes, int32(s.Size()))
	}
	return ShapeID(^id)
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
	return t.sizes[^id]
}

// SizeOf returns the number of elements of a node.
func (t *Tape) SizeOf(node int32) int { return int(t.Size(t.Nodes[node].Shape)) }
