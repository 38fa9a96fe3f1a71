package batcher

// checkpoint is the lengths of all that grows with the tape. Signatures stay, since
// they grow only with the model.
type checkpoint struct{ units, operands, values, views, numbers, refs, revived, uploaded int }

func (p *planner) Checkpoint() {
	p.checkpoints = append(p.checkpoints,
		checkpoint{len(p.units), len(p.operands), len(p.values), len(p.views), len(p.numbers), len(p.refs), len(p.grouper.revived), p.uploaded})
}

func (p *planner) Revert() {
	last := len(p.checkpoints) - 1
	p.restore(p.checkpoints[last])
	p.checkpoints = p.checkpoints[:last]
}

func (p *planner) restore(c checkpoint) {
	for _, id := range p.grouper.revived[c.revived:] {
		p.refs[id] = ref{}
	}
	p.units, p.operands, p.values, p.refs = p.units[:c.units], p.operands[:c.operands], p.values[:c.values], p.refs[:c.refs]
	p.grouper.revived, p.uploaded, p.committed = p.grouper.revived[:c.revived], c.uploaded, c.values
	p.views, p.numbers = p.views[:c.views], p.numbers[:c.numbers]
	p.grouper.forgetWork(c.refs)
	p.scheduler.from, p.scheduler.to, p.anticipation.ready = 0, 0, false
	for slot := range p.versions {
		p.versions[slot].since = min(p.versions[slot].since, int32(c.units))
	}
}
