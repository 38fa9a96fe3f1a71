package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/internal/account"
)

// Line is what one line of the user's code has cost, in both directions. What lines have in
// common, such as a batch, is shared out as docs/explain.md says.
type Line struct {
	Site  string   // such as "tree.go:31"
	Ops   []string // what it calls, such as "Transpose" or "RNN.Step"
	Nodes int      // that it has recorded
	// Its share of the host's passes, and of the device's time as in [Op].
	Host, Device time.Duration
	// Its share of the [Report]'s bytes of the same names.
	Kept, Scratch int64
}

// Pass is the time that the host has spent on one stage of its work. The time of "record" is an
// estimate for a graph that records no sites. Later releases may have other passes.
type Pass struct {
	Name string
	Time time.Duration
}

func (r *Report) addCosts(a *account.Account) {
	for _, line := range a.Lines {
		r.Lines = append(r.Lines, Line(line))
	}
	slices.SortStableFunc(r.Lines, func(a, b Line) int { return cmp.Compare(b.Host+b.Device, a.Host+a.Device) })
	for _, pass := range a.Timed.Passes {
		r.Host = append(r.Host, Pass(pass))
	}
	for _, task := range a.Timed.Tasks {
		r.Kept, r.Scratch = r.Kept+task.Kept, r.Scratch+task.Scratch
	}
	r.PeakScratch = a.Timed.PeakScratch
}

// costliestLines returns the n slowest lines, and then any others of the n/2 with the most memory.
func (r *Report) costliestLines(n int) []Line {
	if len(r.Lines) <= n {
		return r.Lines
	}
	shown, byMemory := slices.Clone(r.Lines[:n]), slices.Clone(r.Lines)
	slices.SortStableFunc(byMemory, func(a, b Line) int { return cmp.Compare(b.Kept+b.Scratch, a.Kept+a.Scratch) })
	for _, line := range byMemory[:n/2] {
		if !slices.ContainsFunc(shown, func(l Line) bool { return l.Site == line.Site }) {
			shown = append(shown, line)
		}
	}
	return shown
}
