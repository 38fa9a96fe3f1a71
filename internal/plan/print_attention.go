package plan

import (
	"fmt"
	"math"
	"strings"
)

var attentionNames = [AttentionDims]string{
	"Queries", "Keys", "Heads", "KeyHeads", "KeySize", "ValueSize", "QueryPitch", "KeyPitch", "ValuePitch",
	"Before", "After", "BiasByQuery", "BiasByHead", "Scale", "Dropout", "Key",
}

// describeAttention prints the sequences of Dim by name.
func (p *Plan) describeAttention(s *Step) string {
	float := func(seq Seq, i int) float32 { return math.Float32frombits(uint32(p.Word(seq, i))) }
	var b strings.Builder
	for i, seq := range p.Dim(s)[:min(len(p.Dim(s)), AttentionDims)] {
		name, words := attentionNames[i], formatSeq(seq, p.Int)
		if name == "Scale" || name == "Dropout" {
			words = formatSeq(seq, float)
		}
		fmt.Fprintf(&b, "\n\t%s %s", name, words)
	}
	return b.String()
}
