package train

import (
	"errors"
	"fmt"

	"github.com/shoal-ml/shoal/examples/internal/cli"
)

// checkFiles looks at the flags that name files, before any is read.
func (o *Options) checkFiles() error {
	if o.flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: give files with -train and -dev", o.flags.Arg(0))
	}
	for _, name := range []string{"train", "dev", "save", "resume", "load", "explain"} {
		if o.Given(name) && o.file(name).Path == "" {
			return fmt.Errorf("-%s needs the name of a file", name)
		}
	}
	if o.Resume != "" && o.Load != "" {
		return errors.New("give -resume or -load, and not both")
	}
	train, dev, resume := o.file("train"), o.file("dev"), o.file("resume")
	o.save = cli.Output{File: o.file("save"), Replace: o.Overwrite || resume.Is(o.file("save")), Spare: []cli.File{train, dev}}
	o.explain = cli.Output{File: o.file("explain"), Replace: o.Overwrite, Spare: []cli.File{train, dev, resume, o.file("load")}}
	return cli.CheckOutputs(o.save, o.explain)
}

func (o *Options) file(flag string) cli.File {
	return cli.File{Flag: flag, Path: o.flags.Lookup(flag).Value.String()}
}
