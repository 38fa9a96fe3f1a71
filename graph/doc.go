// Package graph is the API that models are written in. Write the code for one
// example; the graph records it, finds the operations of all examples that can
// run together, and runs them in batches when a value is first needed.
//
//	g.Reset()
//	for _, example := range minibatch {
//		losses = append(losses, model.Loss(g, example))
//	}
//	total := graph.Sum(losses...)
//	loss, err := total.Scalar() // nothing ran until here
//	err = g.Backward(total)
//	err = optimizer.Step()
//
// # Tensors
//
// Tensors are float32 and column-major: the first axis varies fastest. A vector
// is a column, and a scalar has the shape [1]. A tensor may also have a minibatch
// dimension, which varies slowest, though automatic batching rarely leaves a use
// for it. Element-wise operations broadcast: an axis or a minibatch of extent 1
// is repeated to match the other operand, and missing axes have extent 1.
//
// # Errors
//
// Operations return only an [Expr]. They check shapes and indices at once. The
// first failure sticks to the graph until [Graph.Reset], and every read,
// [Graph.Backward] and [Graph.Err] returns it, with the line that caused it:
//
//	tree.go:31: Mul: shapes [256] and [128] differ
//
// A value that no constructor has made, such as a zero Graph, fails with [ErrArgument].
// Methods may panic on a nil pointer.
//
// # Control flow
//
// A read in the middle of an example ends batching, unless the examples run inside
// [Graph.Each], or as requests of a [Server].
//
// # Concurrency
//
// A [Graph] belongs to one goroutine at a time. Any number of graphs may share
// [Params] and a device. Their backward passes add into the same gradients, one
// at a time. Step the optimizer when all are done: a graph that is being recorded while
// the weights change fails with [ErrWeightsChanged]. The requests of a [Server] do not.
package graph
