package optim

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
)

// term is a value in an element-wise program that is being built. Its methods let
// a rule read like its formula.
type term struct {
	b *elem.Builder
	v elem.Value
}

func (x term) constant(k float32) term { return term{x.b, x.b.With(elem.Const, k)} }

func (x term) unary(op elem.Op, k float32) term { return term{x.b, x.b.With(op, k, x.v)} }

func (x term) binary(op elem.Op, k float32, y term) term { return term{x.b, x.b.With(op, k, x.v, y.v)} }

func (x term) add(y term) term      { return x.binary(elem.Add, 0, y) }
func (x term) sub(y term) term      { return x.binary(elem.Sub, 0, y) }
func (x term) mul(y term) term      { return x.binary(elem.Mul, 0, y) }
func (x term) div(y term) term      { return x.binary(elem.Div, 0, y) }
func (x term) exceeds(y term) term  { return x.binary(elem.Greater, 0, y) }
func (x term) shift(k float32) term { return x.unary(elem.Shift, k) }
func (x term) scale(k float32) term { return x.unary(elem.Scale, k) }
func (x term) sqrt() term           { return x.unary(elem.Sqrt, 0) }
func (x term) log() term            { return x.unary(elem.Log, 0) }
func (x term) square() term         { return x.mul(x) }
func (x term) max(y term) term      { return x.binary(elem.Max, 0, y) }
func (x term) min(y term) term      { return x.binary(elem.Min, 0, y) }

// isFinite returns 1 or 0, for an x that is not negative.
func (x term) isFinite() term { return x.constant(float32(math.Inf(1))).exceeds(x) }

// bounded replaces an infinity by the nearest number, so that a weight of −∞, which rules
// something out, does not become NaN by being subtracted from itself.
func (x term) bounded() term { return x.min(x.constant(unbounded)).max(x.constant(-unbounded)) }

// blend returns k·x + (1−k)·y.
func (x term) blend(k float32, y term) term { return x.binary(elem.Blend, k, y) }

// overRoot returns x/(√y + k).
func (x term) overRoot(y term, k float32) term { return x.binary(elem.Adam, k, y) }

// choose returns yes where x is not 0, and no elsewhere.
func (x term) choose(yes, no term) term { return term{x.b, x.b.Apply(elem.Select, x.v, yes.v, no.v)} }
