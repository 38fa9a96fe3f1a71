package graph

import (
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/resume"
)

// Generator returns the state of a graph's random draws, and a function that empties
// the graph and gives it another. It is a door for package checkpoint: its signature
// names an internal type, and it may change in any release.
func Generator(g *Graph) (resume.Generator, func(resume.Generator), error) {
	switch {
	case g == nil || g.rt == nil:
		return resume.Generator{}, nil, args.Errorf(notMadeByNew)
	case g.coroutine != nil:
		return resume.Generator{}, nil, args.Errorf("a graph's generator cannot be saved or loaded inside Each")
	}
	return resume.Generator{Seed: g.seed, Stream: g.stream, Resets: g.resets}, func(state resume.Generator) {
		g.seed, g.stream, g.resets = state.Seed, state.Stream, state.Resets
		g.clear()
	}, nil
}
