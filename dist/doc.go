// Package dist trains one model in several processes, called ranks, that mpirun or
// Slurm has started. Each rank runs the same program on its share of a minibatch,
// and the gradients are summed before every update, so that all ranks hold the same
// weights bit for bit.
//
// Several ranks need Open MPI and the mpi build tag. Ranks that each have a GPU also
// need NCCL when they run. With no launcher a program is a group of one, which needs
// neither and exchanges nothing. docs/distributed.md has the commands and the limits.
//
// [Join], [Group.Wrap], [Group.Broadcast], [Group.Sum], [Optimizer.Step] and
// [Group.Close] are collective: all ranks make the same calls in the same order, and
// each call waits for the others. Ranks that do otherwise get [ErrMismatch], and a call
// that has waited for the [Timeout] fails.
//
// Once an exchange has failed, all later calls return its error. The process should
// then exit, upon which the launcher ends the other ranks. A GPU that is stuck in a sum
// blocks all its calls, so there the timeout ends the process with a panic.
package dist
