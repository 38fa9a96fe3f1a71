package cells

import (
	"fmt"
	"strings"
)

// account describes a script up to a step, and that step in full.
func (s *script) account(failed int) string {
	b := new(strings.Builder)
	fmt.Fprintf(b, "Strategy %v, inference %t, models of sizes %v. ", s.strategy, s.inference, s.sizes)
	fmt.Fprintf(b, "Inputs %t, sealed %t, all losses %t, named %t.\n", s.inputs, s.sealed, s.allLosses, s.named)
	fmt.Fprintf(b, "Results above a size of %d go through Tanh. The cell:\n", maxSize)
	for i := range s.cell.instructions {
		fmt.Fprintf(b, "  %s\n", s.cell.line(i))
	}
	fmt.Fprintf(b, "  h, c = %s, %s\n", registerName(s.cell.last()), registerName(s.cell.c))
	for i, st := range s.steps[:failed+1] {
		fmt.Fprintf(b, "step %d%s%s%s\n", i,
			phrase(st.crowded, ", after "+crowdedCaches), phrase(st.abandons, ", leaving "+pendingAtReset), st.cell.difference(s.cell))
		for k, rd := range st.rounds {
			fmt.Fprintf(b, "  round %d: %v\n", k, rd)
			if i == failed {
				rd.describeExamples(b, st.cell)
			}
		}
	}
	return b.String()
}

func (rd round) String() string {
	return fmt.Sprintf("%d examples%s%s; %s; %s%s%s%s", len(rd.examples), phrase(rd.each, " in Each"),
		phrase(rd.frozen.mask != 0, ", "+frozenWeights), rd.ending, rd.update, phrase(rd.around != allComputed, " "+string(rd.around)),
		phrase(rd.keepsBias, "; "+keptBias), phrase(rd.reverted, "; all reverted"))
}

func (rd round) describeExamples(b *strings.Builder, usual *cell) {
	for i, e := range rd.examples {
		fmt.Fprintf(b, "    example %d: %s, model %d, %d columns\n", i, e.layout, e.model, e.columns)
		for k, in := range e.instances {
			fmt.Fprintf(b, "      instance %d: word %d, parents %v%s", k, in.word, in.parents, in.cell.difference(usual))
			if in.detour != nil {
				fmt.Fprintf(b, "; first a detour%s%s", phrase(in.readsDetour, " that is read"), in.detour.difference(usual))
			}
			b.WriteByte('\n')
		}
	}
}

// difference tells a near miss from the cell that it was made of.
func (c *cell) difference(usual *cell) string {
	if c == usual {
		return ""
	}
	text := ", with " + c.miss.name
	for i, in := range c.instructions {
		text += phrase(in != usual.instructions[i], ": "+c.line(i))
	}
	for _, pair := range [][2]int{{c.c, usual.c}, {c.readAtOnce, usual.readAtOnce}, {c.readLater, usual.readLater}, {c.used, usual.used}} {
		text += phrase(pair[0] != pair[1], ": "+registerName(pair[0]))
	}
	return text
}

func (c *cell) line(i int) string {
	in := c.instructions[i]
	return fmt.Sprintf("%s = %s(%s%s%s%s%s)", registerName(numInputs+i), in.op.name, registerName(in.a),
		phrase(in.op.b != absent, ", "+registerName(in.b)),
		phrase(in.op.takes&aWeight != 0, fmt.Sprint(", weight ", in.weight)),
		phrase(in.op.takes&(anIndex|anOffset) != 0, fmt.Sprint(", at ", in.index)),
		phrase(in.op.takes&aConstant != 0, fmt.Sprint(", ", in.constant)))
}

func registerName(register int) string {
	if register < numInputs {
		return [...]string{inputX: "x", inputH: "h", inputC: "c", inputMemory: "memory"}[register]
	}
	return fmt.Sprint("v", register-numInputs)
}

func phrase(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
