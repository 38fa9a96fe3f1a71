package device

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
)

func TestShrinkingAQueueSparesItsPlansUntilTheyHaveRun(t *testing.T) {
	var got []float32
	gate := make(chan struct{})
	q := NewQueue(func(p *plan.Plan) {
		<-gate
		got = append(got, p.Uploads[0].Host...)
	})
	q.slots[2].uploaded = make([]float32, 100)
	data := []float32{0}
	for _, isWorthIt := range []bool{true, false} {
		data[0]++
		if !q.Offer(&plan.Plan{Uploads: []plan.Transfer{{Host: data}}}, isWorthIt) {
			t.Fatalf("plan %v was not queued", data)
		}
	}
	q.Shrink()
	close(gate)
	if q.Wait(); !slices.Equal(got, []float32{1, 2}) {
		t.Errorf("the plans uploaded %v, want 1 and 2", got)
	}
	for i, slot := range q.slots {
		if cap(slot.Uploads)+cap(slot.uploaded) > 0 {
			t.Errorf("slot %d has kept its memory", i)
		}
	}
}
