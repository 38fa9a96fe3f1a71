//go:build mpi

package clitest

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/conformance/disttest"
)

// MainUnderMPI is a TestMain that turns the test binary into the program when mpirun starts it.
func MainUnderMPI(m *testing.M, main func()) {
	if disttest.IsRank() {
		main()
		return
	}
	os.Exit(m.Run())
}

// AsRanks returns the program of MainUnderMPI in some processes. All that they print
// goes to stdout, and into the error if they fail.
func AsRanks(t *testing.T, ranks int) Program {
	return func(args []string, stdout, _ io.Writer) error {
		out, err := disttest.Launch(t, ranks, args...)
		if err != nil {
			return fmt.Errorf("%w: %s", err, strings.ReplaceAll(out, "\n", " "))
		}
		_, err = io.WriteString(stdout, out)
		return err
	}
}

// RanksMatch checks that 2 and 3 ranks print one report, with the figures of one process.
func RanksMatch(t *testing.T, run Program, commandLine string) {
	t.Helper()
	const lastDigit = 1.5e-4 // figures are rounded to 4 places
	args := strings.Fields(commandLine)
	want := LastLine(t, run, args...)
	delete(want, "examples_per_s")
	for ranks := 2; ranks <= 3; ranks++ {
		got := LastLine(t, func(args []string, stdout, stderr io.Writer) error {
			var out strings.Builder
			err := AsRanks(t, ranks)(args, io.MultiWriter(&out, stdout), stderr)
			if err == nil && (strings.Count(out.String(), "training on") != 1 || strings.Count(out.String(), "epoch=") != 1) {
				t.Errorf("%d ranks printed:\n%s", ranks, &out)
			}
			return err
		}, args...)
		for key, w := range want {
			if !(got[key] > w-lastDigit && got[key] < w+lastDigit) {
				t.Errorf("%d ranks end with %s=%g, and one process with %g", ranks, key, got[key], w)
			}
		}
	}
}
