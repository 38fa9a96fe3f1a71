package plantest

import (
	"flag"
	"path"
	"strings"
	"testing"
)

var sweep = flag.Bool("sweep", false, "also run the long tests that repeat others in another setting")

// OnlyInSweep skips a test unless -run names it, or -sweep is given, as it is by .ci/run.
func OnlyInSweep(t *testing.T) {
	t.Helper()
	if !*sweep && !strings.Contains(flag.Lookup("test.run").Value.String(), path.Base(t.Name())) {
		t.Skip("it needs -sweep")
	}
}
