package cuda

import (
	"cmp"
	"strings"

	"go.uber.org/zap"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
)

// Precision chooses how a GPU computes wide products by weights and their gradients,
// which it hands to cuBLAS. Values are stored, and all else is computed, in float32:
// that includes narrower products, which would not repay the conversions and the call.
//
//	"float32"    the default; within the error bound of float32, even on tensor cores
//	"tf32"       operands are cut to 11 significant bits; sums are float32
//	"bf16"       operands are rounded to bfloat16; sums are float32
//	"fp16"       operands are rounded to float16; sums are float32
//	"fp16-true"  operands and sums are float16
//
// A card that lacks the mode uses the nearest more precise one and logs a warning.
// The device's name gives the mode in force. docs/cuda.md has the error bounds.
func Precision(mode string) exec.Option {
	return func(c *device.Config) { c.Precision = mode }
}

// precision is a mode of cuBLAS products.
type precision struct {
	name       string
	arithmetic driver.Arithmetic
	since      int    // the first compute capability that has it
	otherwise  string // the nearest mode that loses neither precision nor range
}

var precisions = []precision{
	{"float32", driver.Arithmetic{In: driver.Float, Out: driver.Float, Compute: driver.ComputeFloat}, 0, ""},
	{"tf32", driver.Arithmetic{In: driver.Float, Out: driver.Float, Compute: driver.ComputeTF32}, 80, "float32"},
	{"bf16", driver.Arithmetic{In: driver.BFloat, Out: driver.Float, Compute: driver.ComputeFloat}, 80, "tf32"},
	{"fp16", driver.Arithmetic{In: driver.Half, Out: driver.Float, Compute: driver.ComputeFloat}, 50, "float32"},
	{"fp16-true", driver.Arithmetic{In: driver.Half, Out: driver.Half, Compute: driver.ComputeHalf}, 53, "fp16"},
}

// choosePrecision returns the mode that a compute capability gives for a wanted one.
func choosePrecision(wanted string, capability int) (precision, error) {
	var names []string
	for _, p := range precisions {
		switch {
		case p.name != wanted:
			names = append(names, p.name)
		case capability < p.since:
			return choosePrecision(p.otherwise, capability)
		default:
			return p, nil
		}
	}
	return precision{}, args.Errorf("unknown precision %q: the modes are %s", wanted, strings.Join(names, ", "))
}

// precisionOn chooses the mode of a device, and logs a fallback.
func precisionOn(card driver.Card, cfg device.Config) (precision, error) {
	wanted := cmp.Or(cfg.Precision, precisions[0].name)
	p, err := choosePrecision(wanted, card.Capability)
	if err == nil && p.name != wanted {
		cfg.Logger.Warn("the card lacks a precision", zap.String("card", card.Name),
			zap.String("capability", capabilityName(card.Capability)),
			zap.String("wanted", wanted), zap.String("using", p.name))
	}
	return p, err
}
