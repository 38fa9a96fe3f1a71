package checkpoint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/shoal-ml/shoal/internal/weights"
)

// An LSTM adds its forget bias to a part of its parameter "b". So the values of b mean
// nothing without that constant, which a checkpoint records, and other formats do not.

// dyNetForgetBias is the default of DyNet's builders. PyTorch has none.
const dyNetForgetBias = 1

func forgetKey(param string) string { return reserved + "forget_bias/" + param }

func (s *saver) addForgetBiases() {
	for _, p := range s.params {
		if p.Forget != nil {
			s.header.metadata[forgetKey(p.name)] = fmt.Sprint(p.Forget.Value)
		}
	}
}

// matchForgetBias makes a fill give the outputs of the file's model, or notes why it cannot.
func (l *loader) matchForgetBias(f *fill) {
	forget, name := f.to.Forget, l.names[f.to]
	if forget == nil {
		return
	}
	switch saved, isSaved := l.file.metadata[forgetKey(name)]; {
	case isSaved:
		if bias, err := strconv.ParseFloat(saved, 32); err != nil || float32(bias) != forget.Value {
			l.problems.add("the forget bias of %q is %.40s in the file and %v in the model", name, saved, forget.Value)
		}
	case l.file.dyNet && !forget.Stated:
		l.problems.add("DyNet's format does not record the forget bias of %q: make the layer with nn.ForgetBias(%d), "+
			"or with the builder's if that was not the default", name, dyNetForgetBias)
	case l.pyTorch && forget.Value != 0:
		unshifted := *f
		f.convert = func() ([]float32, error) {
			values, err := unshifted.values()
			return shiftForgetGates(values, 0, forget, -forget.Value), err
		}
	}
}

// forDyNet returns a run of a parameter's values, which begins at an offset, as DyNet's format
// is to hold them. A layer that states its forget bias says that DyNet's builder has the same.
func forDyNet(p *weights.Param, values []float32, offset int) []float32 {
	if p.Forget == nil || p.Forget.Stated {
		return values
	}
	return shiftForgetGates(values, offset, p.Forget, p.Forget.Value-dyNetForgetBias)
}

func shiftForgetGates(values []float32, offset int, forget *weights.ForgetBias, by float32) []float32 {
	values = slices.Clone(values)
	for i := max(forget.From-offset, 0); i < min(forget.To-offset, len(values)); i++ {
		values[i] += by
	}
	return values
}
