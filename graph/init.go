package graph

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/rng"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Init gives a parameter its first values. The zero Init gives zeros. One that
// depends on the shape sees, for a table, the shape of one row.
//
// The values are made at the parameter's first use, and so never if it is loaded or set
// before that. They do not depend on when that is.
type Init struct {
	// prepare checks all that can be wrong, and returns the work. For a table, s is the shape of
	// one row. The size is always that of the whole parameter.
	prepare func(s shape.Shape, size int, key uint64) (weights.Fill, error)
}

func (init Init) filler(s shape.Shape, size int, key uint64) (weights.Fill, error) {
	if init.prepare == nil {
		return func([]float32) {}, nil
	}
	return init.prepare(s, size, key)
}

// Constant sets every element to v.
func Constant(v float32) Init {
	return Init{func(shape.Shape, int, uint64) (weights.Fill, error) {
		return func(values []float32) {
			for i := range values {
				values[i] = v
			}
		}, nil
	}}
}

// Uniform draws every element from the range low to high.
func Uniform(low, high float32) Init {
	return Init{func(_ shape.Shape, _ int, key uint64) (weights.Fill, error) {
		if span := float64(high - low); !(span >= 0) || math.IsInf(span, 0) {
			return nil, failf(ErrArgument, "no uniform distribution from %g to %g", low, high)
		}
		return func(values []float32) {
			for i := range values {
				// The conversion forbids a fused multiply-add, which only some processors have.
				values[i] = low + float32((high-low)*rng.Uniform(key, i))
			}
		}, nil
	}}
}

// Normal draws every element from a normal distribution.
func Normal(mean, std float32) Init {
	return Init{func(_ shape.Shape, _ int, key uint64) (weights.Fill, error) {
		if notFinite(mean) || notFinite(std) || std < 0 {
			return nil, failf(ErrArgument, "no normal distribution has mean %g and standard deviation %g", mean, std)
		}
		return func(values []float32) {
			for i := range values {
				values[i] = mean + float32(float64(std)*standardNormal(key, i))
			}
		}, nil
	}}
}

// standardNormal returns draw i under a key, by the method of Box and Muller.
func standardNormal(key uint64, i int) float64 {
	radius, turn := 1-float64(rng.Uniform(key, 2*i)), float64(rng.Uniform(key, 2*i+1))
	return math.Sqrt(-2*math.Log(radius)) * math.Cos(2*math.Pi*turn)
}

// filterRank is the rank of a convolution's filter: height, width, input channels
// and output channels.
const filterRank = 4

// Glorot draws uniformly, with a variance of one over the mean extent of the axes
// (Glorot and Bengio, 2010). For a matrix the range is ±√(6 / (rows + columns)).
//
// Four axes are taken for a convolution's filter, height by width by in by out,
// whose range is ±√(6 / (height·width·(in + out))).
func Glorot() Init {
	return Init{func(s shape.Shape, size int, key uint64) (weights.Fill, error) {
		var fan float64
		if s.Rank() == filterRank {
			fan = float64(s.Dim(0)*s.Dim(1)) * (float64(s.Dim(2)) + float64(s.Dim(3))) / 2
		} else {
			for axis := range s.Rank() {
				fan += float64(s.Dim(axis))
			}
			fan /= float64(s.Rank())
		}
		limit := float32(math.Sqrt(3 / fan))
		return Uniform(-limit, limit).prepare(s, size, key)
	}}
}

// He draws from a normal distribution with a variance of two over the number of
// inputs to each output, which suits ReLU (He et al., 2015). The inputs are all
// elements of a vector, height·width·in for a filter as in [Glorot], and otherwise
// all axes but the first: the columns of a matrix.
func He() Init {
	return Init{func(s shape.Shape, size int, key uint64) (weights.Fill, error) {
		outputs := s.Dim(0)
		switch s.Rank() {
		case 1:
			outputs = 1
		case filterRank:
			outputs = s.Dim(filterRank - 1)
		}
		return Normal(0, float32(math.Sqrt(2/float64(s.Size()/outputs)))).prepare(s, size, key)
	}}
}

// Identity makes a matrix, not necessarily square, of ones on the diagonal and
// zeros elsewhere.
func Identity() Init {
	return matrices(func(m []float32, rows, cols int, _ uint64) {
		for i := range min(rows, cols) {
			m[i+rows*i] = 1
		}
	})
}

// Orthogonal draws a matrix whose columns are orthonormal, or whose rows are if
// they are fewer (Saxe, McClelland and Ganguli, 2014). All such matrices are equally
// likely. It takes cubic time: about a second for 1,000 by 1,000.
func Orthogonal() Init {
	return matrices(func(m []float32, rows, cols int, key uint64) {
		along, across := 1, rows // the strides within a vector, and between vectors
		if rows < cols {
			along, across = across, along
		}
		for i, v := range orthonormal(min(rows, cols), max(rows, cols), key) {
			for j, x := range v {
				m[i*across+j*along] = float32(x)
			}
		}
	})
}

// orthonormal draws vectors of a length, and applies modified Gram-Schmidt to them.
func orthonormal(count, length int, key uint64) [][]float64 {
	dot := func(u, v []float64) (sum float64) {
		for i, x := range u {
			sum += x * v[i]
		}
		return sum
	}
	var basis [][]float64
	for draw := uint64(0); len(basis) < count; draw++ {
		v, stream := make([]float64, length), rng.Derive(key, draw)
		for i := range v {
			v[i] = standardNormal(stream, i)
		}
		for _, u := range basis {
			overlap := dot(u, v)
			for i, x := range u {
				v[i] -= overlap * x
			}
		}
		// What is left of a draw that the basis nearly spans is mostly rounding.
		if norm := math.Sqrt(dot(v, v)); norm > 1e-6 {
			for i := range v {
				v[i] /= norm
			}
			basis = append(basis, v)
		}
	}
	return basis
}

// matrices returns an Init that fills a matrix of zeros, or each one in a table.
func matrices(fill func(m []float32, rows, cols int, key uint64)) Init {
	return Init{func(s shape.Shape, _ int, key uint64) (weights.Fill, error) {
		if s.Rank() != 2 {
			return nil, failf(ErrShape, "shape %v is not a matrix", s)
		}
		return func(values []float32) {
			for at, size := 0, s.Size(); at < len(values); at += size {
				fill(values[at:at+size], s.Dim(0), s.Dim(1), rng.Derive(key, uint64(at)))
			}
		}, nil
	}}
}

// FromValues copies the elements from a slice in column-major order. For a table
// that is row after row.
func FromValues(data []float32) Init {
	data = slices.Clone(data)
	return Init{func(_ shape.Shape, size int, _ uint64) (weights.Fill, error) {
		if len(data) != size {
			return nil, failf(ErrShape, "%d values for %d elements", len(data), size)
		}
		return func(values []float32) { copy(values, data) }, nil
	}}
}

// Gain multiplies the values of init by k, as in Glorot().Gain(4) for sigmoids.
func (init Init) Gain(k float32) Init {
	return Init{func(s shape.Shape, size int, key uint64) (weights.Fill, error) {
		if notFinite(k) {
			return nil, failf(ErrArgument, "the gain is %g", k)
		}
		fill, err := init.filler(s, size, key)
		if err != nil || init.prepare == nil { // a negative gain would give zeros a sign
			return fill, err
		}
		return func(values []float32) {
			fill(values)
			for i := range values {
				values[i] *= k
			}
		}, nil
	}}
}
