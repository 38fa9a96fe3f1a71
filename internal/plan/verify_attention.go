package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// checkAttention is checkForm for Attend and AttendGrad.
func (p *Plan) checkAttention(s *Step) error {
	perRow := func(seqs int) []int { return slices.Repeat([]int{s.Rows}, seqs) }
	optional := func(lengths []int, seqs []Seq, i int) {
		if i < len(seqs) && seqs[i].Len == 0 {
			lengths[i] = 0
		}
	}
	in, out := perRow(InBias+1), perRow(OutLogSums+1)
	if s.Kind == AttendGrad {
		in, out = perRow(InResultGrad+1), perRow(OutScoreGrad+1)
		optional(out, p.Out(s), OutScoreGrad)
	}
	optional(in, p.In(s), InBias)
	if err := cmp.Or(
		p.checkSeqs("inputs", p.In(s), in),
		p.checkSeqs("outputs", p.Out(s), out),
		p.checkSeqs("extents", p.Dim(s), perRow(AttentionDims)),
	); err != nil {
		return err
	}
	for r := range s.Rows {
		for d, seq := range p.Dim(s) {
			if n := p.Int(seq, r); n < 0 { // Bind would take it for an address
				return fmt.Errorf("word %d of %s is %d, want at least 0", r, attentionNames[d], n)
			}
		}
		a := p.Attention(s, r)
		if err := a.check(); err != nil {
			return fmt.Errorf("row %d: %w: %+v", r, err, a)
		}
	}
	return nil
}

func (a *Attention) check() error {
	switch {
	case min(a.Queries, a.Keys, a.Heads, a.KeyHeads, a.KeySize, a.ValueSize) < 1:
		return errors.New("an extent is below 1")
	case a.Heads%a.KeyHeads != 0:
		return errors.New("the key heads do not divide the heads")
	case a.QueryPitch < a.Heads*a.KeySize || a.KeyPitch < a.KeyHeads*a.KeySize || a.ValuePitch < a.KeyHeads*a.ValueSize:
		return errors.New("a pitch is less than a column")
	case max(a.Before, a.After) > a.Queries+a.Keys:
		return errors.New("the window is too wide")
	case a.Keys-a.Queries+a.After < 0:
		return errors.New("the first query sees no key")
	case a.Dropout >= 0 && a.Dropout < 1:
		return nil
	default:
		return errors.New("the dropout is not in [0, 1)")
	}
}

func (v *verifier) accessAttention(s *Step) {
	for r := range s.Rows {
		a := v.Attention(s, r)
		reads, writes := a.Floats(s.Kind)
		for i, seq := range v.In(s) {
			if seq.Len > 0 {
				v.read(v.Addr(seq, r), reads[i])
			}
		}
		for i, seq := range v.Out(s) {
			if seq.Len > 0 {
				v.write(v.Addr(seq, r), writes[i])
			}
		}
	}
}
