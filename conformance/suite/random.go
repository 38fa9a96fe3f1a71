package suite

import (
	"flag"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/planning"
)

// program is a model: each example runs its instructions, but for the ones it skips.
type program struct {
	Examples     int
	Instructions []instruction
	Seed         uint64
}

type instruction struct {
	Op   string
	Form uint64
	// These have a bit for each example.
	Skip   uint8
	Loss   uint8 // the result is a term of the loss
	Read   uint8 // an earlier expression is read now
	Detour uint8 // the instruction is first run, read and taken back by Revert
	Export uint8 // later examples may use the result
}

// programs favours element-wise ops and recurrent steps, whose fusing has the most cases.
func programs() *rapid.Generator[program] {
	var names []string
	for _, o := range ops {
		names = append(names, o.name)
	}
	common := []string{"Add", "Mul", "Tanh", "Slice/gates", "MatMul/parameter", stepOp.name}
	sometimes := func(t *rapid.T, label string, oneIn int) uint8 {
		if rapid.Uint64().Draw(t, label+"?")*0x9e3779b97f4a7c15>>32%uint64(oneIn) != 1 {
			return 0
		}
		return rapid.Uint8().Draw(t, label)
	}
	instructions := rapid.Custom(func(t *rapid.T) instruction {
		// rapid prefers the start of a list, and the ops should be drawn evenly.
		draw := rapid.Uint64().Draw(t, "op") * 0x9e3779b97f4a7c15 >> 32
		from := [][]string{names, common}[draw%2]
		return instruction{
			Op: from[draw/2%uint64(len(from))], Form: rapid.Uint64().Draw(t, "form"),
			Skip: sometimes(t, "skip", 6), Loss: ^sometimes(t, "no loss", 2) & uint8(draw>>16) & uint8(draw>>24),
			Read: sometimes(t, "read", 24), Detour: sometimes(t, "detour", 48), Export: sometimes(t, "export", 10),
		}
	})
	return rapid.Custom(func(t *rapid.T) program {
		return program{
			Examples:     rapid.IntRange(1, 8).Draw(t, "examples"),
			Instructions: slices.Concat(rapid.SliceOfN(rapid.SliceOfN(instructions, 1, 8), 1, 8).Draw(t, "instructions")...),
			Seed:         rapid.Uint64().Draw(t, "seed"),
		}
	})
}

// fixSeed makes runs repeat, unless -rapid.seed or RAPID_SEED asks for other graphs.
var fixSeed = sync.OnceValue(func() error {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		return seed.Set("1")
	}
	return nil
})

// randomGraphs compares every value and gradient of random programs with the
// reference, under every strategy and with random passes off.
func randomGraphs(t *testing.T, open Opener) {
	must(t, fixSeed())
	dev, ref := open(t), unbatched(t)
	rapid.Check(t, func(t *rapid.T) {
		p := programs().Draw(t, "program")
		want := p.run(t, ref)
		for _, strategy := range strategies {
			s := setting{dev: dev, strategy: strategy}
			p.run(t, s).compare(t, s, Tolerance, want)
		}
		s := setting{
			dev: dev, strategy: rapid.SampledFrom(strategies[1:]).Draw(t, "strategy"),
			off: planning.Pass(rapid.UintRange(1, uint(planning.AllPasses)).Draw(t, "off")),
		}
		got := p.run(t, s)
		got.compare(t, s, Tolerance, want)
		p.run(t, s).compare(t, s, 0, got)

		// What a graph has seen before changes no bit.
		s = setting{dev: dev, strategy: batcher.Auto}
		p.runAfter(t, s, p.twin(t), p).compare(t, s, 0, p.runAfter(t, s, program{}, program{}))
	})
}

// twin returns the program with other examples skipping, exporting and losing.
func (p program) twin(t *rapid.T) program {
	shift := rapid.IntRange(1, 7).Draw(t, "shift")
	p.Instructions = slices.Clone(p.Instructions)
	for i := range p.Instructions {
		in := &p.Instructions[i]
		in.Skip, in.Loss, in.Export = bits.RotateLeft8(in.Skip, shift), ^in.Loss, in.Export^in.Loss
	}
	return p
}

func (p program) run(t failer, s setting) outcome { return p.runAfter(t, s) }

// runAfter runs the program in a graph that has first computed some others.
func (p program) runAfter(t failer, s setting, earlier ...program) (o outcome) {
	g, params := s.graph(), s.params()
	defer params.Close()
	defer g.Close()
	for _, e := range earlier {
		others := s.params()
		e.record(t, newChooser(g, others), new(outcome))
		must(t, g.Forward())
		g.Reset()
		must(t, others.Close())
	}
	all, losses := p.record(t, newChooser(g, params), &o)
	// The second pass adds into gradients that the first has touched in part.
	must(t, g.Backward(losses[len(losses)/2]))
	o.addGradients(t, params)
	must(t, g.Backward(graph.Sum(losses...)))
	o.addGradients(t, params)
	for i, x := range all {
		o.add(fmt.Sprint("value ", i), values(t, x))
		o.add(fmt.Sprint("gradient ", i), gradient(t, x))
	}
	return o
}

// record returns all results and the terms of the loss, and adds what it reads to o.
func (p program) record(t failer, c *chooser, o *outcome) (all, losses []graph.Expr) {
	var exported []graph.Expr
	for example := range p.Examples {
		c.pool = slices.Clone(exported)
		for i, in := range p.Instructions {
			has, last := func(mask uint8) bool { return mask>>example&1 != 0 }, i == len(p.Instructions)-1
			if has(in.Skip) && !last {
				continue
			}
			apply := opNamed(in.Op).apply
			c.seed(in.Form+uint64(i), p.Seed+uint64(example<<16+i))
			if has(in.Detour) {
				pool := c.pool
				c.g.Checkpoint()
				o.add(fmt.Sprintf("detour in example %d at %d", example, i), values(t, apply(c)))
				must(t, c.g.Revert())
				c.pool = pool
			}
			x := apply(c)
			all = append(all, x)
			if grows(in.Op) {
				x = x.Scale(0.5).Tanh()
			}
			c.pool = append(c.pool, x)
			if has(in.Export) {
				exported = append(exported, x)
			}
			if has(in.Loss) || last {
				losses = append(losses, c.project(x))
			}
			if has(in.Read) {
				o.add(fmt.Sprintf("read in example %d at %d", example, i), values(t, all[c.data.IntN(len(all))]))
			}
		}
	}
	return all, losses
}

// tameOps are the groups of ops that keep their results to the size of their operands.
var tameOps = slices.Concat(leafOps, elementwiseOps, arrangingOps)

// grows reports whether an op's result is squashed before others use it. The
// tolerance holds for values of ordinary size.
func grows(name string) bool {
	is := func(o op) bool { return o.name == name }
	return name != "Slice/gates" && name != stepOp.name && !slices.ContainsFunc(tameOps, is)
}
