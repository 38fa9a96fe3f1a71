//go:build mpi

package cuda

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/conformance/disttest"
	"github.com/shoal-ml/shoal/dist"
)

// One rank goes through NCCL, and two share the card through MPI.
func TestRanksUnderMPI(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for ranks := 1; ranks <= 2; ranks++ {
			t.Run(fmt.Sprint(ranks), func(t *testing.T) {
				t.Parallel()
				disttest.UnderMPI(t, ranks, func(t *testing.T, group *dist.Group) { matchesOneProcess(t, r, group, 1) })
			})
		}
	})
}

// Where the machine has several GPUs, this is NCCL between them.
func TestRanksOnAllCards(t *testing.T) {
	r := gpuRig(t)
	cards, err := Count()
	if must(t, err); cards < 2 {
		t.Skip("the machine has one GPU")
	}
	disttest.UnderMPI(t, cards, func(t *testing.T, group *dist.Group) { matchesOneProcess(t, r, group, cards) })
}
