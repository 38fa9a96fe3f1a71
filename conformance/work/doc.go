// Package work counts what plans cost, and holds ordinary code to the cost of its best form.
// Counts do not vary as times do, so they can be tested. BenchmarkIdioms has the times.
package work
