package suite

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/shoal-ml/shoal/conformance/reference"
)

// builderParam is a parameter of one of DyNet's builders. Its role is a layer and
// a symbol, as in "l0.Wx_i" or "rev.l1.b".
type builderParam struct {
	Role         string
	Dims         []int // with a third for a table of matrices
	Values, Grad reference.Floats
}

// source is one of DyNet's parameters, or one matrix of a table.
type source struct {
	symbol string
	row    int
}

var paramName = regexp.MustCompile(`^(?:(forward|backward)/)?(?:layer(\d+)/)?(\D+)(\d*)$`)

// gather assembles one of our parameters, or its gradient, from DyNet's: ours has
// a block of rows for each of them.
func (c builderCase) gather(t *testing.T, name string, data func(builderParam) []float32) (all []float32) {
	m := paramName.FindStringSubmatch(name)
	layer, _ := strconv.Atoi(m[2])
	position, _ := strconv.Atoi(m[4])
	prefix := fmt.Sprintf("%sl%d.", map[string]string{"forward": "fwd.", "backward": "rev."}[m[1]], layer)
	var blocks [][][]float32 // the columns of each
	for _, s := range c.sources(m[3], position) {
		at := slices.IndexFunc(c.Params, func(p builderParam) bool { return p.Role == prefix+s.symbol })
		if at < 0 {
			t.Fatalf("%s: no parameter has the role %s%s", c.ID, prefix, s.symbol)
		}
		p, block := c.Params[at], data(c.Params[at])
		if len(p.Dims) == 3 {
			size := p.Dims[0] * p.Dims[1]
			block = block[s.row*size:][:size]
		}
		blocks = append(blocks, slices.Collect(slices.Chunk(block, p.Dims[0])))
	}
	for column := range blocks[0] {
		for _, block := range blocks {
			all = append(all, block[column]...)
		}
	}
	return all
}

// sources returns the blocks of one of our parameters. A position is the number at
// the end of its name.
func (c builderCase) sources(name string, position int) (blocks []source) {
	symbols := map[string]string{"wx": "Wx", "wh": "Wh", "wc": "Wc", "b": "b", "wci": "Wc_i", "wco": "Wc_o"}
	for _, k := range []string{"x", "h", "c"} {
		symbols["norm_"+k+"/gain"], symbols["norm_"+k+"/bias"] = "ln_gain_"+k, "ln_bias_"+k
	}
	folder, base := path.Split(name)
	var gates string
	switch nary := c.Builder == "NaryTreeLSTMBuilder"; {
	case folder == "gates/":
		gates = "zr"
	case folder == "candidate/":
		gates = "n"
	case c.Builder == "CoupledLSTMBuilder" && name != "wci" && name != "wco":
		gates = "iog"
	case nary && (name == "wh" || name == "wc"):
		for _, gate := range map[string]string{"wh": "iog", "wc": "io"}[name] {
			blocks = append(blocks, source{symbols[name] + "_" + string(gate), position})
		}
		for child := range c.Config.N {
			blocks = append(blocks, source{symbols[name] + "_f", c.Config.N*position + child})
		}
		return blocks
	case nary:
		gates = "ifog"
	default:
		return []source{{symbol: symbols[name]}}
	}
	for _, gate := range gates {
		blocks = append(blocks, source{symbol: symbols[base] + "_" + string(gate)})
	}
	return blocks
}
