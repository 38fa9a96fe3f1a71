package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/published"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/examples/tagger/encoder"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// The defaults with -encoder.
const (
	encoderRate  = 1e-4
	encoderBatch = 32
)

// fineTuning is the part of the program that -encoder selects.
type fineTuning struct {
	name      published.Name
	export    string
	downloads io.Writer // nil if only a saved file names the encoder

	params *graph.Params
	encoder.Tagger
}

func (f *fineTuning) declare(flags *flag.FlagSet) {
	flags.Var(&f.name, "encoder", fmt.Sprintf("fine-tune a pretrained encoder, by default with -rate %g and -batch %d: %s", encoderRate, encoderBatch, published.Usage))
	flags.StringVar(&f.export, "export", "", "new `folder` for the fine-tuned encoder and its head, in the form of Python's transformers")
}

// configure checks the flags, and gives those that nothing has set their defaults.
func (f *fineTuning) configure(o *train.Options, stderr io.Writer) error {
	switch {
	case f.name == "" && o.Given("encoder"):
		return errors.New("-encoder needs a name")
	case f.name == "" && o.Given("export"):
		return errors.New("-export needs -encoder, or a model that was saved with it")
	case f.name == "":
		return nil
	case o.Given("hidden") || o.Given("chars") || o.Given("crf"):
		return errors.New("-hidden, -chars and -crf are for the BiLSTM, and not for -encoder")
	}
	if o.Given("encoder") {
		f.downloads = stderr
	}
	if o.Resume != "" {
		var run struct{ Batch int }
		if err := o.Saved.Flags(&run); err != nil {
			return err
		} else if run.Batch != o.Batch {
			return fmt.Errorf("-batch is %d, but the schedule of the run in %s counts minibatches of %d: leave the flag out", o.Batch, o.Resume, run.Batch)
		}
	}
	if o.Resume == "" && !o.Given("rate") {
		o.Rate = encoderRate
	}
	if o.Resume == "" && !o.Given("batch") {
		o.Batch = encoderBatch
	}
	return f.checkExport(o)
}

// checkExport finds out before any work is spent whether the folder can be written.
func (f *fineTuning) checkExport(o *train.Options) error {
	switch _, err := os.Lstat(f.export); {
	case !o.Given("export"):
		return nil
	case f.export == "" || o.Given("predict"):
		return errors.New("-export needs the name of a folder, and does not go with -predict")
	case !errors.Is(err, fs.ErrNotExist) && cli.Group.Rank() == 0:
		return fmt.Errorf("-export %s exists, and must be a new folder", f.export)
	}
	return cli.CheckOutputs(
		cli.Output{File: cli.File{Flag: "export", Path: filepath.Clean(f.export)}},
		cli.Output{File: cli.File{Flag: "save", Path: o.Save}, Replace: true})
}

// newModel is a train.Constructor.
func (f *fineTuning) newModel(params *graph.Params, _, tags *nn.Vocab) train.Model[treebank.Sentence] {
	f.params, f.Tags = params, tags
	return f
}

// Open makes it a train.Pretrained.
func (f *fineTuning) Open(dev *exec.Device) (err error) {
	if f.Model, err = f.name.Open(dev, f.downloads, encoder.Options(f.params, f.Tags)...); err != nil && f.downloads == nil {
		return fmt.Errorf("the saved model needs its encoder's files, which only -encoder may download: %w", err)
	}
	return err
}

func (f *fineTuning) run(o *train.Options, task train.Task[treebank.Sentence], stdout, stderr io.Writer) error {
	dev, err := o.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if err := train.RunOn(dev, o, task, stdout, stderr); err != nil || f.export == "" || cli.Group.Rank() > 0 {
		return err
	}
	return f.Model.Save(f.export)
}
