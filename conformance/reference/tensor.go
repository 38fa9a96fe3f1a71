package reference

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/shoal-ml/shoal/graph"
)

// Tensor is a tensor of the set, laid out as package graph does.
type Tensor struct {
	Dims   []int
	Batch  int // 0 for a parameter, which has no minibatch
	Values Floats
}

// Shape returns the tensor's shape.
func (x Tensor) Shape() graph.Shape { return graph.Dims(x.Dims...).Batched(max(x.Batch, 1)) }

// Input records the tensor in a graph.
func (x Tensor) Input(g *graph.Graph) graph.Expr { return g.Input(x.Shape(), x.Values) }

// Floats is a list of numbers in which "-inf" may stand for one. It is nil for
// JSON's null.
type Floats []float32

// UnmarshalJSON implements json.Unmarshaler.
func (f *Floats) UnmarshalJSON(data []byte) error {
	var words []json.RawMessage
	if err := json.Unmarshal(data, &words); err != nil || words == nil {
		return err
	}
	*f = make(Floats, len(words))
	for i, word := range words {
		v, err := strconv.ParseFloat(strings.Trim(string(word), `"`), 32)
		if err != nil {
			return err
		}
		(*f)[i] = float32(v)
	}
	return nil
}
