// Package batcher decides which nodes of a graph run together. Users need only
// its Strategy, and only to compare strategies: graph.Autobatch selects one.
//
// A flush finds the runs of nodes that repeat, which are cells, and from then on
// pays for each instance of a cell and not for each node. It orders the instances'
// ops into batches, and writes each batch as steps of a plan. Each stage is a
// package under this one, and passes.go lists them in the order in which they run.
//
// The backward pass lowers the batches in reverse. A step never adds into the
// gradient of its operands. It writes their shares to fresh memory, and the op
// that made a value sums the shares it was given. So no two rows write the same
// place, nothing needs clearing, and sums have a fixed order.
package batcher
