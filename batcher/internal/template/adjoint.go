package template

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
)

// Adjoint is the backward program of a group. Its inputs are those of the forward program, its
// results, and then the seeds: the shares of the results' gradients. What the forward program did
// not store, it computes again.
type Adjoint struct {
	Program *elem.Program
	Loaded  []bool // by input
	Outputs []int  // the windows in a row of each
	Shares  []Share
}

// Share is the gradient of an operand. The terms of a sum have the same gradient, so shares may
// name the same output, or a seed itself.
type Share struct {
	Operand int
	IsSeed  bool
	From    int // an output, or if IsSeed an input
}

// maxAdjoints bounds the variants that one program keeps.
const maxAdjoints = 64

// Adjoint returns the backward program for a key: the number of seeds of each result, and then a
// word with a bit for each operand that wants a gradient.
func (p *Program) Adjoint(key []uint64) *Adjoint {
	if len(p.adjoints) == maxAdjoints {
		p.adjointKeys.Reset()
		p.adjoints = nil
	}
	id, added := p.adjointKeys.Intern(key...)
	if added {
		p.adjoints = append(p.adjoints, p.differentiate(key[:len(p.results)], key[len(p.results)]))
	}
	return p.adjoints[id]
}

func (p *Program) differentiate(seeds []uint64, wanted uint64) *Adjoint {
	var b elem.Builder
	values := p.evaluate(&b, true)
	grads := make([]elem.Value, len(p.terms))
	firstSeed := p.Inputs + len(p.results)
	inputs := firstSeed
	for i, t := range p.results {
		for range seeds[i] {
			grads[t] = b.Sum(grads[t], b.Load(inputs, 0))
			inputs++
		}
	}
	p.propagate(&b, values, grads)

	a := &Adjoint{Loaded: make([]bool, inputs)}
	a.store(&b, p.byOperand(&b, grads, wanted), firstSeed, p.Width)
	a.Program = b.Program()
	for _, load := range a.Program.Loads {
		a.Loaded[load.Operand] = true
	}
	return a
}

// propagate takes the gradients of some terms back to all that they depend on.
func (p *Program) propagate(b *elem.Builder, values, grads []elem.Value) {
	for i, t := range slices.Backward(p.terms) {
		if grads[i] != elem.None && t.input == member {
			args := t.argValues(values)
			shares := t.op.Info().Grad(b, elem.Site{A: args[0], B: args[1], Y: values[i], G: grads[i], K: t.k})
			for k, a := range t.args {
				grads[a] = b.Sum(grads[a], shares[k])
			}
		}
	}
}

// reachedFromRoot returns a bit for each result to which the last passes a gradient.
func (p *Program) reachedFromRoot() (mask uint64) {
	if len(p.results) == 1 {
		return 1
	}
	var b elem.Builder
	grads := make([]elem.Value, len(p.terms))
	grads[p.results[len(p.results)-1]] = b.Load(p.Inputs, 0)
	p.propagate(&b, p.evaluate(&b, false), grads)
	for k, t := range p.results {
		if grads[t] != elem.None {
			mask |= 1 << k
		}
	}
	return mask
}

// byOperand returns the gradient of each window of the operands that want one and are reached. It
// has zeros in the windows that the group does not read.
func (p *Program) byOperand(b *elem.Builder, grads []elem.Value, wanted uint64) [][]elem.Value {
	operands := make([][]elem.Value, len(p.windows))
	for i, t := range p.terms {
		if t.input == member || wanted>>t.input&1 == 0 || grads[i] == elem.None {
			continue
		}
		if operands[t.input] == nil {
			operands[t.input] = slices.Repeat([]elem.Value{b.With(elem.Const, 0)}, p.windows[t.input])
		}
		operands[t.input][t.offset/max(p.Width, 1)] = grads[i]
	}
	return operands
}

// store makes a share of each operand's gradient, and stores each distinct one that is not a seed.
func (a *Adjoint) store(b *elem.Builder, operands [][]elem.Value, firstSeed, width int) {
	var stored [][]elem.Value
	for k, windows := range operands {
		if windows == nil {
			continue
		}
		share := Share{Operand: k, From: slices.IndexFunc(stored, func(s []elem.Value) bool { return slices.Equal(s, windows) })}
		if load, ok := b.LoadOf(windows[0]); ok && len(windows) == 1 && load.Operand >= firstSeed {
			share.IsSeed, share.From = true, load.Operand
		} else if share.From < 0 {
			share.From, stored, a.Outputs = len(stored), append(stored, windows), append(a.Outputs, len(windows))
			for w, grad := range windows {
				b.Store(share.From, w*width, grad)
			}
		}
		a.Shares = append(a.Shares, share)
	}
}
