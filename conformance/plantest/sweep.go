package plantest

import (
	"flag"
	"testing"
)

var sweep = flag.Bool("sweep", false, "also run the long tests that repeat others in another setting")

// OnlyInSweep skips a test unless the flag -sweep is given, as it is by .ci/run.
func OnlyInSweep(t *testing.T) {
	t.Helper()
	if !*sweep {
		t.Skip("it needs -sweep")
	}
}
