package schedule

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/cells"
)

// Verify checks that the latest schedule runs each op of its instances once, among its own
// signature, and after all that it reads.
func (s *Scheduler) Verify() error {
	type unit struct{ instance, op int32 }
	g, ranIn := s.g, map[unit]int{}
	for i := range s.Len() {
		for _, segment := range s.Batch(i) {
			op := &g.Ops[segment.Op]
			if op.Signature != g.Ops[s.Batch(i)[0].Op].Signature {
				return fmt.Errorf("batcher: batch %d mixes signatures", i)
			}
			for _, id := range s.Rows.Instances(op.Kind, segment.From, segment.To) {
				waits := func(instance, op int32) bool {
					batch := ranIn[unit{instance, op}]
					return instance >= s.list[0] && (batch == 0 || batch > i)
				}
				if ranIn[unit{id, segment.Op}] != 0 {
					return fmt.Errorf("batcher: op %d of instance %d runs twice", segment.Op, id)
				}
				ranIn[unit{id, segment.Op}] = i + 1
				for _, source := range g.SourcesOf(op) {
					if source.After >= 0 && waits(id, source.After) ||
						slices.ContainsFunc(s.operandsOf(id, source), func(o cells.Operand) bool {
							o = g.Whole(o)
							return waits(int32(o.Instance()), g.Places[o.Place()].Op)
						}) {
						return fmt.Errorf("batcher: op %d of instance %d runs in batch %d, before its operand", segment.Op, id, i)
					}
				}
			}
		}
	}
	for _, id := range s.list {
		for k, op := &g.Kinds[g.Instances[id].Kind], int32(0); k.Ops+op < k.End; op++ {
			if ranIn[unit{id, k.Ops + op}] == 0 {
				return fmt.Errorf("batcher: op %d of instance %d never runs", k.Ops+op, id)
			}
		}
	}
	return nil
}

func (s *Scheduler) operandsOf(instance int32, source cells.Source) []cells.Operand {
	switch operands := s.g.OperandsOf(instance); source.Form {
	case cells.Fixed:
		return []cells.Operand{source.Operand}
	case cells.Slot:
		return operands[source.Index:][:1]
	case cells.List:
		return operands[source.Index:]
	default:
		return nil
	}
}
