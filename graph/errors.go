package graph

import (
	"errors"
	"fmt"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Errors that failures wrap, for errors.Is. Packages nn, optim, checkpoint and dist use them
// too, and the last three add a few. Those of a device are in package exec.
var (
	// ErrShape means that shapes do not fit an operation or each other.
	ErrShape = errors.New("bad shape")
	// ErrIndex means that an index or an axis is out of range.
	ErrIndex = errors.New("index out of range")
	// ErrArgument means that some other argument, or an option, is invalid. All packages
	// of this module use it.
	ErrArgument = args.ErrBad
	// ErrInvalidExpr means that an Expr is the zero value, is from another graph,
	// is from before a Reset, was taken back by Revert, or has leaked from the function of a Cell.
	ErrInvalidExpr = errors.New("invalid expression")
	// ErrTooLarge means that a graph has reached its limit of 2²⁵ nodes, or of 2³⁰
	// input elements, arguments or indices; or that a request is over MaxFlush.
	ErrTooLarge = errors.New("graph too large")
	// ErrNoGradient means that a gradient was asked of an inference graph, or
	// before any backward pass.
	ErrNoGradient = errors.New("no gradient")
	// ErrNotFinite means that a Debug graph, or Ints, has met a NaN or an infinity.
	ErrNotFinite = errors.New("not finite")
	// ErrWrongGradient means that CheckGradient has found a difference.
	ErrWrongGradient = errors.New("wrong gradient")
	// ErrPanic means that an example of Each or a request of a Server has panicked. The
	// error has the value and the stack.
	ErrPanic = errors.New("panic")
	// ErrBusy means that a Server's queue is full, that it would miss the request's deadline, or
	// that other requests hold the memory that one needs.
	ErrBusy = errors.New("busy")
	// ErrWeightsChanged means that a value or a gradient needs weights that a step, a load
	// or SetValues has replaced since the expression was recorded. Other weights may change,
	// and other expressions of the graph stay usable.
	ErrWeightsChanged = weights.ErrChanged
)

// failure is an error with its own words that errors.Is sees as a sentinel.
type failure struct {
	kind error
	text string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

// errorf returns an error of a kind that names the user's line and call.
func errorf(kind error, format string, args ...any) error {
	return blame.Caller(failf(kind, format, args...))
}

// failf is errorf without the line and the call.
func failf(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}

// fail makes an error stick, unless one already has, and returns an invalid Expr.
func (g *Graph) fail(kind error, format string, args ...any) Expr {
	if g.err == nil {
		g.err = errorf(kind, format, args...)
	}
	return g.invalid()
}

// Fail makes an error stick to the graph, as a failed operation does, and returns
// an invalid Expr. It lets a layer or a function of your own refuse its arguments.
func (g *Graph) Fail(err error) Expr {
	if err == nil {
		return g.fail(ErrArgument, "the error is nil")
	}
	return g.fail(err, "%v", err)
}

func (g *Graph) invalid() Expr { return Expr{g: g, id: -1} }

// reject fails an operation, one of whose operands is invalid or belongs to
// another graph than the others. The first operand that has a graph takes the
// error; if none has, the result is the zero Expr, whose read fails.
func reject(operands ...Expr) Expr {
	var g *Graph
	for _, x := range operands {
		if g = x.g; g != nil {
			break
		}
	}
	if g == nil {
		return Expr{}
	}
	for _, x := range operands {
		if g.err == nil {
			g.err = g.check(x)
		}
	}
	return g.invalid()
}

// check returns an error unless x is a valid expression of g.
func (g *Graph) check(x Expr) error {
	switch {
	case x.g == nil:
		return errorf(ErrInvalidExpr, "the expression is the zero Expr, or was made of one: a Sum of no terms is one, and so is the H of a zero nn.State")
	case x.g != g:
		return errorf(ErrInvalidExpr, "the expression belongs to another graph")
	case g.err != nil:
		return g.err
	case x.id < 0:
		return errorf(ErrInvalidExpr, "the expression is the result of an operation that failed")
	case x.node() == nil:
		return errorf(ErrInvalidExpr, "the expression is from before a Reset, was taken back by Revert, or has leaked from the function of a Cell")
	default:
		return nil
	}
}
