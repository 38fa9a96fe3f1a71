package nn_test

import (
	"fmt"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// Two continuations branch from the cache of one prompt. Each gets what the whole
// sequence would give, for the work of one position.
func ExampleAttentionCache() {
	dev := exec.NewCPU()
	defer dev.Close()
	params := graph.NewParams(dev, graph.Seed(1))
	table := params.AddTable("tokens", 10, graph.Dims(8), graph.Glorot())
	attention := nn.NewAttention(params, 8, 2, nn.Causal(), nn.Rotary(10000))
	g := graph.New(dev, graph.Inference())

	prompt := attention.Extend(nn.AttentionCache{}, g.LookupColumns(table, 3, 1, 4))
	for _, token := range []int{5, 9} {
		x := g.Lookup(table, token)
		beam := attention.Extend(prompt, x)
		y := attention.ApplyCached(x, beam)

		whole := g.LookupColumns(table, 3, 1, 4, token)
		distance, err := y.L1Distance(attention.Apply(whole, whole).Pick(1, 3)).Scalar()
		fmt.Printf("%v %.4f %v\n", y.Shape(), distance, err)
	}
	// Output:
	// [8] 0.0000 <nil>
	// [8] 0.0000 <nil>
}
