// Package explain shows how a graph was batched, and where its time and memory went: as text,
// as a web page, or as a drawing. graph.Graph.Explain makes the [Report];
// docs/explain.md says how to read it.
package explain
