package graph

import (
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/resume"
)

// generator is door.Generator.
func generator(g *Graph) (resume.Generator, func(resume.Generator), error) {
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
