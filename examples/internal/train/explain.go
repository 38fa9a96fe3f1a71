package train

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// explain carries out -explain, on the first examples. Training then goes on as without it.
func (t *trainer[E]) explain(dev *exec.Device, stderr io.Writer) error {
	o := t.options
	if o.Explain == "" || !isFirst() {
		return nil
	}
	if len(t.Train) == 0 {
		return errors.New("-explain needs examples to train on: give -train or -epochs")
	}
	g := o.NewGraph(dev, graph.RecordSites())
	defer g.Close()
	defer t.params.ZeroGradients()
	batch := make([]int, min(o.Batch, len(t.Train)))
	for i := range batch {
		batch[i] = i
	}
	if _, err := t.differentiate(g, batch); err != nil {
		return err
	}
	report, err := g.Explain()
	if err != nil {
		return err
	}
	write, file := report.WriteHTML, new(bytes.Buffer)
	if ext := filepath.Ext(o.Explain); ext == ".dot" || ext == ".gv" {
		write = report.WriteDOT
	}
	if err := write(file); err != nil {
		return fmt.Errorf("%w: try a smaller -batch", err)
	}
	if err := o.explain.Check(); err != nil {
		return err
	}
	fmt.Fprintln(stderr, report)
	return os.WriteFile(o.Explain, file.Bytes(), 0o666)
}
