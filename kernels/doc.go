// Package kernels is the arithmetic of the CPU device: it runs the steps of a
// plan with the best vector instructions that the processor has. Programs use
// it through package exec, and need only [Available] from here.
//
// Each primitive has a file, which cuts a step into parts for a team of threads
// and each part into calls of the inner loops in kernels/internal/simd. Those
// exist in plain Go, and in assembly that the program in gen writes. Another
// instruction set is one more simd.Set.
//
// # Adding to it
//
// An element-wise operation needs nothing here: it runs through the Eval of its row
// in package elem. To make it fast on every instruction set, add a row of the same
// name to gen/maps.go and run go generate. The tests compare the two. A row of
// gen/pairs.go makes two operations one pass wherever one feeds the other.
//
// A primitive is a row of the table in runner.go and a file with two methods: the
// runner's estimates the work and calls spreadRows, and the worker's does one part.
// Outer alone is not in the table, since those of one phase run as one job.
//
// # Contract
//
//   - Results do not depend on the number of threads. Threads divide the outputs
//     of a step, never the terms of a sum.
//   - An element-wise result does not depend on the element's position.
//   - Instruction sets agree to within rounding. Matrix products may take
//     denormal numbers as zero, and moving averages round them to zero.
//   - A step allocates nothing once its like has been run.
package kernels
