package plan

import (
	"strings"
	"testing"
)

var sampleAttention = Attention{
	Queries: 3, Keys: 5, Heads: 4, KeyHeads: 2, KeySize: 2, ValueSize: 3, QueryPitch: 9, KeyPitch: 5, ValuePitch: 7,
	Before: 1, BiasByQuery: 5, BiasByHead: 15, Scale: -0.5, Dropout: 0.25, Key: 7,
}

// attentionPlan has one step of two rows. Each operand is a buffer that just fits sampleAttention.
func attentionPlan(k Kind, a Attention) *Plan {
	reads, writes := []int{26, 24, 34, 60}, []int{36, 24}
	if k == AttendGrad {
		reads, writes = append(reads, 36, 24, 36), []int{24, 20, 30, 60}
	}
	p := &Plan{}
	var in, out, dim []Seq
	for _, n := range reads {
		x := p.NewBuffer(2*n, false)
		p.Upload(x, make([]float32, 2*n))
		in = append(in, Spaced(x, n, 2))
	}
	for _, n := range writes {
		out = append(out, Spaced(p.NewBuffer(2*n, false), n, 2))
	}
	for _, word := range a.AppendWords(nil) {
		dim = append(dim, Seq{Base: word, Len: 2})
	}
	p.Add(Step{Kind: k, Rows: 2}, in, out, dim)
	return p
}

func TestVerifyKnowsAttention(t *testing.T) {
	for _, k := range []Kind{Attend, AttendGrad} {
		valid := attentionPlan(k, sampleAttention)
		if err := valid.Verify(); err != nil {
			t.Fatal(err)
		}
		for i := range valid.Seqs {
			p := attentionPlan(k, sampleAttention)
			p.Seqs[i].Len--
			wantFault(t, p, "has 1 words, want 2")
			p.Seqs[i].Len++
			if i < len(p.Buffers) {
				p.Seqs[i].Base += 4
				wantFault(t, p, "overrun")
			}
		}
	}
}

func TestOnlyTheBiasAndTheScoresAreOptional(t *testing.T) {
	for i := range attentionPlan(AttendGrad, sampleAttention).Buffers {
		p := attentionPlan(AttendGrad, sampleAttention)
		p.Seqs[i] = Seq{}
		isScores := i == len(p.Buffers)-1
		if isScores {
			p.Buffers = p.Buffers[:i]
		}
		if err := p.Verify(); (err == nil) != (i == InBias || isScores) {
			t.Errorf("without operand %d, Verify() = %v", i, err)
		}
	}
}

func TestVerifyRejectsAttention(t *testing.T) {
	for want, spoil := range map[string]func(*Attention){
		"an extent is below 1":  func(a *Attention) { a.KeyHeads = 0 },
		"do not divide":         func(a *Attention) { a.KeyHeads = 3 },
		"less than a column":    func(a *Attention) { a.ValuePitch = 5 },
		"too wide":              func(a *Attention) { a.After = 9 },
		"sees no key":           func(a *Attention) { a.Keys = 2 },
		"dropout is not in":     func(a *Attention) { a.Dropout = 1 },
		"word 0 of Before is -": func(a *Attention) { a.Before = -1 },
		"word 0 of Key is -":    func(a *Attention) { a.Key = 1 << 63 },
	} {
		a := sampleAttention
		spoil(&a)
		wantFault(t, attentionPlan(Attend, a), want)
	}
}

func TestAttentionIsPrintedByName(t *testing.T) {
	got := attentionPlan(AttendGrad, sampleAttention).String()
	for _, want := range []string{"AttendGrad, 2 rows", "\tQueries 3×2\n", "\tScale -0.5×2\n\tDropout 0.25×2\n\tKey 7×2\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}
