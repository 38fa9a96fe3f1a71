// Package corpus reads the examples' data, and counts its words and labels: treebanks
// that have the annotation which a task needs, pairs of sequences, and plain text.
// All its readers have the tolerance, the errors and the limits of package treebank.
package corpus
