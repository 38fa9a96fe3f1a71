package schedule

import "github.com/shoal-ml/shoal/internal/flat"

// condensation finds the strongly connected components of a directed graph by
// Tarjan's algorithm, with a stack of its own in place of recursion.
type condensation struct {
	edges     flat.Buckets // by their first vertex
	component []int32      // by vertex; an edge never leads to a later component
	order     []int32      // the vertices, component after component

	visit, low []int32 // by vertex; visits count from 1
	open       []int32 // visited vertices that have no component yet
	path       []pathStep
}

type pathStep struct{ vertex, nextEdge int32 }

// condense takes the edges from[e] → to[e] and returns the number of components.
func (c *condensation) condense(vertices int, from, to []int32) int {
	c.edges.SortKeys(from, vertices)
	c.component = flat.Filled(c.component, vertices, -1)
	c.visit = flat.Filled(c.visit, vertices, 0)
	c.low = flat.Resized(c.low, vertices)
	c.order = c.order[:0]
	var visits, count int32
	enter := func(v int32) {
		visits++
		c.visit[v], c.low[v] = visits, visits
		c.open, c.path = append(c.open, v), append(c.path, pathStep{vertex: v})
	}
	for start := range int32(vertices) {
		if c.visit[start] == 0 {
			enter(start)
		}
		for len(c.path) > 0 {
			step := &c.path[len(c.path)-1]
			v, edges := step.vertex, c.edges.Bucket(int(step.vertex))
			if int(step.nextEdge) == len(edges) {
				c.path = c.path[:len(c.path)-1]
				if c.low[v] == c.visit[v] {
					c.close(v, count)
					count++
				}
				continue
			}
			// An edge to a new vertex is met again when the search returns from it.
			w := to[edges[step.nextEdge]]
			if c.visit[w] == 0 {
				enter(w)
				continue
			}
			if c.component[w] < 0 {
				c.low[v] = min(c.low[v], c.low[w])
			}
			step.nextEdge++
		}
	}
	return int(count)
}

// close makes a component of the open vertices from root on.
func (c *condensation) close(root, component int32) {
	for c.component[root] < 0 {
		v := c.open[len(c.open)-1]
		c.open = c.open[:len(c.open)-1]
		c.component[v], c.order = component, append(c.order, v)
	}
}
