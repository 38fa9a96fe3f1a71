// Package cells tests that no cache and no match of repeated work changes a result. It uses
// the public API alone, and so holds whatever the planner remembers.
//
// A seed gives a script: a random cell, laid over chains, trees and DAGs, for several steps.
// Some instances and some steps are near misses, which differ from the others in one thing.
// Some scripts run their cell through graph.Cell, which the reference never does.
// One graph runs all the steps, and each step is run twice more:
//
//   - by a new graph and new parameters, with the same weights and the same state of the
//     generator. It must give the same bits, in as many batches and steps.
//   - by the reference, which must agree within the tolerance. It has strategy none, and also
//     avoids the caches that all strategies share: it never reverts, freezes or changes a
//     parameter, and multiplies by copies of the weights.
//
// The flag -cells.seeds sets the number of scripts, and -cells.seed runs a single one.
package cells
