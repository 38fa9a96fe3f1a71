package arch

import (
	"math"
	"strings"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

// activations has the names of transformers.
var activations = map[string]Func{
	"gelu": graph.Expr.GELU, "gelu_python": graph.Expr.GELU,
	"gelu_new": tanhGELU, "gelu_fast": tanhGELU, "gelu_pytorch_tanh": tanhGELU,
	"relu": graph.Expr.ReLU, "silu": silu, "swish": silu, "tanh": graph.Expr.Tanh,
}

// torchActivations has the classes of torch.nn.
var torchActivations = map[string]Func{
	"Identity": identity, "Sigmoid": graph.Expr.Sigmoid, "Tanh": graph.Expr.Tanh,
	"ReLU": graph.Expr.ReLU, "GELU": graph.Expr.GELU, "SiLU": silu,
}

func activation(c *config.Object, key, otherwise string) Func {
	return config.Choose(c, key, config.Get(c, key, otherwise), activations)
}

// TorchActivation returns the function that a key names by its class, as sentence-transformers does.
func TorchActivation(c *config.Object, key string, otherwise Func) Func {
	if !c.Has(key) {
		return otherwise
	}
	class := config.Get(c, key, "")
	if strings.HasPrefix(class, "torch.nn.") {
		class = class[strings.LastIndex(class, ".")+1:]
	}
	return config.Choose(c, key, class, torchActivations)
}

func identity(x graph.Expr) graph.Expr { return x }

func silu(x graph.Expr) graph.Expr { return x.SiLU(1) }

// tanhGELU is the approximation of Hendrycks and Gimpel (2016).
func tanhGELU(x graph.Expr) graph.Expr {
	inner := x.Add(x.Cube().Scale(0.044715)).Scale(math.Sqrt2 / math.SqrtPi)
	return x.Scale(0.5).Mul(inner.Tanh().Shift(1))
}
