package explain

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/shoal-ml/shoal/internal/account"
)

// dotText escapes what Graphviz would interpret in a label.
var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// WriteDOT draws the forward pass in Graphviz's language, with a box around each
// batch. It refuses a graph that has more than 1,000 operations after fusing.
func (r *Report) WriteDOT(w io.Writer) error {
	if err := r.canWrite(w); err != nil {
		return err
	}
	run := r.account.Timed
	if len(run.Units) > account.MaxDrawn {
		return fmt.Errorf("explain: the graph has %d operations after fusing, and a drawing holds %d", len(run.Units), account.MaxDrawn)
	}
	var b bytes.Buffer
	b.WriteString("digraph {\n\tnode [shape=circle style=filled fontname=sans fontsize=10]\n\tgraph [fontname=sans fontsize=10 style=rounded]\n")
	colours := r.colours()
	for id, u := range run.Units {
		kind := run.Kinds[u.Kind]
		label := fmt.Sprintf("%d: %s%s %s", u.Batch, kind.Op, withWeights(kind.Weights), run.Tasks[u.Batch-1].Site)
		fmt.Fprintf(&b, "\tsubgraph cluster_%d { label=\"%s\"; %d [fillcolor=%q] }\n", u.Batch, dotText.Replace(label), id, colourOf(colours, kind.Op))
		for _, need := range u.Needs {
			fmt.Fprintf(&b, "\t%d -> %d\n", need, id)
		}
	}
	b.WriteString("}\n")
	_, err := b.WriteTo(w)
	return err
}
