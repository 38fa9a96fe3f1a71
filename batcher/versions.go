package batcher

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// version tells which units saw the latest values of a parameter.
type version struct {
	number uint64 // at the latest flush
	since  int32  // the first unit of the first flush with that number
}

// noteVersions starts a flush.
func (d *dag) noteVersions() error {
	for slot, p := range d.tape.Params {
		if err := p.Store.Err(); err != nil {
			return err
		}
		now := version{p.Weight.Version, int32(len(d.units))}
		if slot == len(d.versions) {
			d.versions = append(d.versions, now)
		} else if d.versions[slot].number != now.number {
			d.versions[slot] = now
		}
	}
	return nil
}

// changedSince reports whether a parameter has changed since a unit read it.
func (d *dag) changedSince(slot int, u int32) bool {
	v := d.versions[slot]
	return u < v.since || v.number != d.tape.Params[slot].Weight.Version
}

// checkVersion is changedSince as an error.
func (d *dag) checkVersion(slot int, u int32) error {
	if d.changedSince(slot, u) {
		return fmt.Errorf("%q: %w", d.tape.Params[slot].Name, weights.ErrChanged)
	}
	return nil
}

// checkVersions is checkVersion for all that a unit read.
func (d *dag) checkVersions(u int32) error {
	sig := d.signatureOf(u)
	if sig.op.ReadsParam() {
		return d.checkVersion(d.tape.SlotOf(d.nodeOf(u)), u)
	}
	for _, f := range sig.feeds {
		if f.hasParam() {
			if err := d.checkVersion(int(f.slot), u); err != nil {
				return err
			}
		}
	}
	return nil
}

// copiesOf returns the units that have copied a parameter, in order.
func (l *lowerer) copiesOf(slot int32) []int32 {
	o := &l.owed[slot]
	if len(o.copies) == 0 {
		for u := range int32(len(l.units)) {
			if l.signatureOf(u).op == tape.Param && int32(l.nodeOf(u).Attr) == slot {
				o.copies = append(o.copies, u)
			}
		}
	}
	return o.copies
}

// formerAddrs lists where the values are that each group of a batch read from a parameter
// which it shares. canShare has seen to it that the latest copy before the group holds them.
func (l *lowerer) formerAddrs(batch []int32, slot int32) plan.Seq {
	words, copies := l.column(batch), l.copiesOf(slot)
	for i, u := range batch {
		earlier, _ := slices.BinarySearch(copies, u)
		words[i] = uint64(l.resultOf(copies[earlier-1]).addr)
	}
	return l.plan.List(words)
}
