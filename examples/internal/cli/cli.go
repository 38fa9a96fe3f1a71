// Package cli holds what the example programs' command lines share: how they
// fail, and the flags that choose a device and a size.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

// Main runs a program, alone or as a rank. If it fails, its error is printed as one
// line and the process exits with status 1.
func Main(name string, run func(args []string, stdout, stderr io.Writer) error) {
	if !asRank(run, func(err error) { fmt.Fprintf(os.Stderr, "%s: %v\n", name, err) }) {
		os.Exit(1)
	}
}

// Parse parses flags. Asked for help, it prints the usage and the flags, and
// returns flag.ErrHelp.
func Parse(flags *flag.FlagSet, args []string, usage string, stdout io.Writer) error {
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(stdout, "%s\n\nFlags:\n", usage)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
	} else if err != nil {
		err = fmt.Errorf("%w (-h lists the flags)", err)
	}
	return err
}

// InRange returns an error if the value of a flag is not from low to high.
func InRange(name string, value, low, high int) error {
	switch {
	case value < low:
		return fmt.Errorf("-%s is %d, but must be at least %d", name, value, low)
	case value > high:
		return fmt.Errorf("-%s is %d, but must be at most %d", name, value, high)
	}
	return nil
}
