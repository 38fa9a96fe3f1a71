package explain

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// The most that the text lists.
const maxLines, maxOps, maxSplits, maxWeights = 10, 20, 10, 4

// String gives the totals, the costliest lines and operations, and the worst splits.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n%s\n\n", r.summary(), r.hostSummary(), r.memorySummary())
	r.writeLines(&b)
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "op\tbatches\tbound\tmean width\tmax width\tcopied\tforward\tbackward")
	for _, op := range r.Ops[:min(len(r.Ops), maxOps)] {
		fmt.Fprintf(table, "%s\t%d\t%d\t%.1f\t%d\t%s\t%s\t%s\n",
			op.Name, op.Batches, op.LowerBound, op.MeanWidth, op.MaxWidth, kilobytes(op.Copied), millis(op.Forward), millis(op.Backward))
	}
	table.Flush()
	more(&b, len(r.Ops)-maxOps, "ops")
	for _, s := range r.Splits[:min(len(r.Splits), maxSplits)] {
		fmt.Fprintf(&b, "\n%s: %d batches of mean width %.1f, %s\n", s.title(), s.Batches, s.MeanWidth, millis(s.Time))
		for _, reason := range s.Reasons {
			fmt.Fprintf(&b, "  %s\n", reason.text())
		}
	}
	more(&b, len(r.Splits)-maxSplits, "splits")
	return b.String()
}

func (r *Report) summary() string {
	return fmt.Sprintf("%s in %s ran as %s on %s; the lower bound is %d", counted(r.Nodes, "node", "nodes"),
		counted(r.Flushes, "flush", "flushes"), counted(r.Batches, "batch", "batches"), r.Device, r.LowerBound)
}

func (r *Report) hostSummary() string {
	var total time.Duration
	var passes []string
	for _, pass := range r.Host {
		name := pass.Name
		if name == "record" {
			name += " (estimated)"
		}
		total, passes = total+pass.Time, append(passes, fmt.Sprintf("%s %.2f", name, pass.Time.Seconds()*1000))
	}
	return fmt.Sprintf("host: %s, of which %s", millis(total), strings.Join(passes, ", "))
}

func (r *Report) memorySummary() string {
	return fmt.Sprintf("memory: %s kept until Reset, and %s of scratch, which takes turns in %s",
		kilobytes(r.Kept), kilobytes(r.Scratch), kilobytes(r.PeakScratch))
}

func (r *Report) writeLines(b *strings.Builder) {
	if len(r.Lines) == 0 {
		return
	}
	table, lines := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0), r.costliestLines(maxLines)
	fmt.Fprintln(table, "line\tnodes\thost\tdevice\tkept\tscratch\tops")
	for _, l := range lines {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\n",
			l.Site, l.Nodes, millis(l.Host), millis(l.Device), kilobytes(l.Kept), kilobytes(l.Scratch), strings.Join(l.Ops, ", "))
	}
	table.Flush()
	more(b, len(r.Lines)-len(lines), "lines")
	b.WriteString("\n")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func more(b *strings.Builder, n int, what string) {
	if n > 0 {
		fmt.Fprintf(b, "and %d more %s\n", n, what)
	}
}

func millis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func kilobytes(bytes int64) string { return fmt.Sprint((bytes+1023)/1024, " KB") }

func (s *Split) title() string {
	title := s.Op + withWeights(s.Weights)
	if s.Site != "" {
		title = s.Site + ": " + title
	}
	return title
}

// withWeights quotes the names, so that none can pass for more of the report.
func withWeights(names []string) string {
	if len(names) == 0 {
		return ""
	}
	var quoted []string
	for _, name := range names[:min(len(names), maxWeights)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if rest := len(names) - maxWeights; rest > 0 {
		quoted = append(quoted, fmt.Sprint("and ", rest, " more"))
	}
	return " with " + strings.Join(quoted, ", ")
}

func (r Reason) text() string {
	text := fmt.Sprintf("+%d from %s", r.Batches, r.Cause)
	if r.Site != "" {
		text += " at " + r.Site
	}
	return text
}
