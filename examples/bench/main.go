// Bench times training and inference on two treebanks.
//
//	go run ./examples/bench -ewt train.conllu -sst train.txt tagger treelstm
//
// A step takes the next minibatch in file order, records each example's loss,
// reads their sum, runs the backward pass and updates the model with Adam. A run
// is 5 steps of warm-up and 50 timed steps of a fresh model, and the figures are
// those of the median run of 3. docs/performance.md describes the workloads and
// the figures.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/internal/planning"
)

const usage = `Usage: bench [-ewt FILE] [-sst FILE] [flags] WORKLOAD...

Workloads: `

type options struct {
	cli.Setup
	files       map[string]*string // by the name of their flag
	json        bool
	runs, steps int
	profile     cli.Output
	without     planning.Pass

	flagArgs  []string // the command line without the workloads
	workloads []workload
}

func main() { cli.Main("bench", run) }

func run(args []string, stdout, _ io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	measureOne := measure
	if len(o.workloads) > 1 {
		measureOne = measureInChild
	}
	out := printer{w: stdout, json: o.json}
	for _, w := range o.workloads {
		r, err := measureOne(o, w)
		if err != nil {
			return err
		}
		if err := out.print(r); err != nil {
			return err
		}
	}
	return nil
}

func parse(args []string, stdout io.Writer) (*options, error) {
	var flags flag.FlagSet
	o := &options{files: map[string]*string{
		"ewt": flags.String("ewt", "", "training `file` of the English Web Treebank, in CoNLL-U"),
		"sst": flags.String("sst", "", "training `file` of the Stanford Sentiment Treebank"),
		"":    new(string),
	}}
	o.Declare(&flags)
	flags.BoolVar(&o.json, "json", false, "print one JSON object a line")
	flags.IntVar(&o.runs, "runs", 3, "report the median of this many runs")
	flags.IntVar(&o.steps, "steps", 0, "timed steps in a run (default: 50, but those that serve, decode or generate may have their own)")
	flags.StringVar(&o.profile.Path, "cpuprofile", "", "write a CPU profile of one workload's runs to a `file`")
	cli.DeclareOverwrite(&flags, &o.profile.Replace)
	flags.TextVar(&o.without, "without", planning.Pass(0), "`passes` to switch off, from "+planning.AllPasses.String())
	if err := cli.Parse(&flags, args, usage+workloadNames(), stdout); err != nil {
		return nil, err
	}
	o.flagArgs = args[:len(args)-flags.NArg()]
	err := cmp.Or(o.Check(), cli.InRange("runs", o.runs, 1, 1000), cli.InRange("steps", o.steps, 0, 1<<30), o.choose(flags.Args()), o.checkRanks())
	if err != nil {
		return nil, err
	}
	o.profile.Flag, o.profile.Spare = "cpuprofile", []cli.File{{Flag: "ewt", Path: *o.files["ewt"]}, {Flag: "sst", Path: *o.files["sst"]}}
	return o, cli.CheckOutputs(o.profile)
}

// choose looks up the workloads and their files, so that a slip in the last is
// not found only after the others have run.
func (o *options) choose(names []string) error {
	for _, name := range names {
		w, err := findWorkload(name)
		if err != nil {
			return err
		}
		o.workloads = append(o.workloads, w)
	}
	switch {
	case len(names) == 0:
		return fmt.Errorf("name at least one workload: %s", workloadNames())
	case len(names) > 1 && o.profile.Path != "":
		return errors.New("-cpuprofile takes one workload")
	}
	for _, w := range o.workloads {
		if w.treebank == "" {
			continue
		}
		path := *o.files[w.treebank]
		if path == "" {
			return fmt.Errorf("%s needs -%s FILE", w.name, w.treebank)
		}
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// measureInChild runs a workload in a process of its own, so that its peak
// memory is not that of an earlier one.
func measureInChild(o *options, w workload) (r result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	flagArgs := slices.DeleteFunc(slices.Clone(o.flagArgs), func(arg string) bool { return arg == "--" })
	child := exec.Command(self, append(flagArgs, "-json", w.name)...)
	var complaint bytes.Buffer
	child.Stderr = &complaint
	out, err := child.Output()
	if err != nil {
		cause := strings.TrimPrefix(strings.TrimSpace(complaint.String()), "bench: ")
		return r, fmt.Errorf("%s: %s", w.name, cmp.Or(cause, err.Error()))
	}
	err = json.Unmarshal(out, &r)
	return r, err
}
