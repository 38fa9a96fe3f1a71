// Package research holds models as a researcher would first write them: for one example,
// with cells spelled out in primitive operations, and with no thought for how they batch.
//
// A model reuses its slices, so that a training step allocates nothing. It therefore
// serves one goroutine at a time. Those that follow dependency trees need sentences in
// which every word's heads lead to the root.
package research
