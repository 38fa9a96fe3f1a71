package optim

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// The squares of a finite gradient can overflow or underflow. So an optimizer that clips
// adds them up a second time, with the gradient multiplied by a scale: a power of two
// that the first sum suggests, and 1 for a gradient of ordinary size.

// scaleFor returns the scale. It keeps the second sum finite however many elements have
// the largest size, and the square of the smallest float32 a normal number.
func scaleFor(squares term) term {
	k := squares.constant
	return k(0x1p120).exceeds(squares).choose(k(0x1p-80).exceeds(squares).choose(k(0x1p87), k(1)), k(0x1p-84))
}

// clipping returns two factors that bring the gradient within a threshold, given both
// sums. It takes two, as their product may be too small for a float32.
func clipping(threshold float32, squares, scaledSquares term) (first, second term) {
	k := squares.constant
	one, limit, norm, scale := k(1), k(threshold), squares.sqrt(), scaleFor(squares)
	whole := norm.exceeds(limit).choose(limit.div(norm), one)
	root := limit.sqrt().mul(scale.sqrt()).div(scaledSquares.sqrt().sqrt()).min(one)
	isExtreme := scale.shift(-1).choose(one, k(tiny).exceeds(whole))
	return isExtreme.choose(root, whole), isExtreme.choose(root, one)
}

// maxSquarable is a norm whose square is still finite.
const maxSquarable = 0x1p63

// fold is how many rows of the gradient the second sum takes side by side, so that it
// writes much less than it reads.
const fold = 8

var scaleProgram = func() *elem.Program {
	var b elem.Builder
	b.Store(0, 0, scaleFor(term{&b, b.Load(0, 0)}).v)
	return b.Program()
}()

// foldProgram's inputs are the rows and the scale.
var foldProgram = func() *elem.Program {
	var b elem.Builder
	sum := elem.None
	for i := range fold {
		sum = b.Sum(sum, term{&b, b.Load(i, 0)}.mul(term{&b, b.Scalar(fold, 0)}).square().v)
	}
	b.Store(0, 0, sum)
	return b.Program()
}()

// addScaledSquares adds the steps of the second sum, and returns its address.
func (u *updater) addScaledSquares(grads, sizes plan.Seq, squares plan.Addr) plan.Addr {
	p := &u.plan
	scale := p.NewBuffer(1, false)
	p.Add(plan.Step{Kind: plan.Map, Program: scaleProgram, Rows: 1},
		[]plan.Seq{only(squares)}, []plan.Seq{only(scale)}, []plan.Seq{plan.Same(1, 1)})
	u.listFolds(grads, sizes)
	operands, sizes := u.folds.list(p)
	rows, sums := int(sizes.Len), operands[fold]
	p.Add(plan.Step{Kind: plan.Map, Program: foldProgram, Rows: rows},
		append(operands[:fold], plan.Spaced(scale, 0, rows)), []plan.Seq{sums}, []plan.Seq{sizes})
	return addTotal(p, plan.Sum, sums, sizes)
}

// listFolds puts rows of one size side by side, with zeros where there are too few. The
// last operand is a new buffer for their sum.
func (u *updater) listFolds(grads, sizes plan.Seq) {
	p, r := &u.plan, &u.folds
	r.reset(fold + 1)
	clear(u.vacant)
	next := p.NewBuffer(0, false)
	for i := range int(sizes.Len) {
		n := p.Int(sizes, i)
		at := u.vacant[n]
		if at%fold == 0 {
			at = len(r.sizes) * fold
			r.add(n)
			for operand := range fold {
				r.put(operand, u.zeros)
			}
			r.put(fold, next)
			next = next.Plus(n)
		}
		r.operands[at%fold][at/fold], u.vacant[n] = p.Word(grads, i), at+1
	}
	p.EndBuffer(next)
}
