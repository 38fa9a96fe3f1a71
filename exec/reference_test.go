package exec_test

import (
	"testing"

	"github.com/shoal-ml/shoal/conformance/suite"
)

func TestReference(t *testing.T) { onEveryInstructionSet(t, suite.Reference) }
