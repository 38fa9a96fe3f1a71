package kernels

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// A product is bound by arithmetic, so its tiles have time to fetch the operands that come next.
// They take a list of addresses, each of which stands for PanelRows floats.

// appendLines lists some terms of some rows of a left operand, or of some columns of a right one.
func (t *task) appendLines(list []plan.Addr, o *operand, lines, terms span) []plan.Addr {
	vectors, within := lines, terms
	if o.perTerm {
		vectors, within = terms, lines
	}
	step, listed := t.set.PanelRows, len(list)
	each := ceilDiv(within.len(), step)
	list = flat.Resized(list, listed+each*vectors.len())
	if each == 1 { // as for a panel, whose vectors are too short to repay a call each
		t.addresses(list[listed:], o.vectors, vectors.lo, within.lo)
		return list
	}
	for v := range vectors.len() {
		lines := plan.Spaced(t.plan.Addr(o.vectors, vectors.lo+v), step, each)
		t.addresses(list[listed+v*each:][:each], lines, 0, within.lo)
	}
	return list
}

// appendNextPanel lists what will be packed after a panel, if the tiles are enough to fetch
// it without being held up.
func (t *task) appendNextPanel(list []plan.Addr, a *operand, rows, panel span, stretch, tiles int) []plan.Addr {
	row := panel.hi
	if row == rows.hi {
		row, stretch = rows.lo, stretch+1
	}
	if tiles < 2 || stretch == a.stretches() {
		return list
	}
	return t.appendLines(list, a, t.panelAt(row, rows.hi), a.stretch(stretch))
}
