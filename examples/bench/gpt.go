package main

import (
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

const gptTokens = 8000

// gpt is a causal pre-norm transformer (Radford et al., 2019) of bert's sizes, whose output
// layer is its table of tokens.
type gpt struct {
	tokens, places *graph.Param
	layers         [bertLayers]bertLayer
	norm           *nn.LayerNorm
}

func newGPT(params *graph.Params, n int) *gpt {
	m := &gpt{
		tokens: params.AddTable("tokens", gptTokens, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		places: params.AddTable("places", bertPlaces, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		norm:   nn.NewLayerNorm(params.Sub("norm"), n),
	}
	for i := range m.layers {
		m.layers[i] = newBERTLayer(params.Sub(fmt.Sprint("layer", i+1)), n, nn.Causal())
	}
	return m
}

// generate follows a token by the best of some length, reading each, and returns the sum of
// their numbers. After the last place comes the first.
func (m *gpt) generate(g *graph.Graph, token, length int) (sum int, err error) {
	var caches [bertLayers]nn.AttentionCache
	for place := range length {
		x := g.Lookup(m.tokens, token).Add(g.Lookup(m.places, place%bertPlaces))
		for i, l := range m.layers {
			normed := l.norm1.Apply(x)
			caches[i] = l.attention.Extend(caches[i], normed)
			x = x.Add(l.attention.ApplyCached(normed, caches[i]))
			x = x.Add(l.down.Apply(l.up.Apply(l.norm2.Apply(x)).GELU()))
		}
		best, err := g.Param(m.tokens).Transpose().MatMul(m.norm.Apply(x)).Argmax(0).Ints()
		if err != nil {
			return 0, err
		}
		token = best[0]
		sum += token
	}
	return sum, nil
}
