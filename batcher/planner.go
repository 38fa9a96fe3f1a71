package batcher

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// planner implements planning.Planner by joining the three stages.
type planner struct {
	lowerer
	grouper   grouper
	scheduler scheduler

	anticipation anticipation
	inBackward   bool // the latest plan is a backward pass

	counts      planning.Counts
	noted       int // batches, in the journal
	committed   int // values whose addresses are real
	checkpoints []checkpoint
}

// New returns a planner for a tape. It is a door for package graph: its
// signature names internal types, and it may change in any release.
func New(t *tape.Tape, strategy Strategy, cfg planning.Config) planning.Planner {
	if strategy == None {
		cfg.Off = planning.AllPasses
	}
	if strategy != Auto {
		cfg.Off |= planning.Components
	} else if cfg.Off&planning.Components != 0 {
		strategy = Depth
	}
	if cfg.NodeGradients {
		cfg.Off |= planning.Views | planning.Merge | planning.Fuse | planning.InlineSums
	}
	d := &dag{tape: t, cfg: cfg}
	return &planner{
		lowerer:   lowerer{dag: d},
		grouper:   grouper{dag: d},
		scheduler: scheduler{dag: d, strategy: strategy},
	}
}

func (p *planner) Reset() {
	p.restore(checkpoint{})
	p.signatureKeys.Reset()
	p.versions, p.signatures, p.feeds = p.versions[:0], p.signatures[:0], p.feeds[:0]
	p.counts, p.checkpoints = planning.Counts{}, p.checkpoints[:0]
}

func (p *planner) Forward(out *plan.Plan, targets ...int32) error {
	p.begin(out)
	p.inBackward = false
	first := len(p.units)
	if err := p.noteVersions(); err != nil {
		return err
	}
	if p.grouper.group(targets); len(p.units) == first {
		return nil
	}
	p.anticipation.ready = false
	s := &p.scheduler
	if err := s.schedule(first); err != nil {
		return err
	}
	p.uploadInputs()
	for i, t := range s.tasks {
		batch, firstStep := s.batch(int(t.batch)), len(out.Steps)
		sig := p.signatureOf(batch[0])
		if t.feed == wholeBatch {
			rules[sig.op].forward(&p.lowerer, batch)
			count(&p.counts, sig.op, 1)
		} else if p.collectProducts(batch, sig, sig.feeds[t.feed]); s.endsProduct(i) {
			p.multiplyCollected(t.slot)
			countProducts(&p.counts, 1)
		}
		p.note(t, firstStep)
	}
	return nil
}

func (p *planner) Backward(out *plan.Plan, loss int32) error {
	p.inBackward = true
	if !p.takeAnticipated(out, loss) {
		if err := p.lowerBackward(out, loss); err != nil {
			return err
		}
	}
	p.finishWeights()
	return p.err
}

func (p *planner) lowerBackward(out *plan.Plan, loss int32) error {
	p.begin(out)
	p.forgetWeights()
	// However many flushes computed the units, their gradients batch as one.
	s := &p.scheduler
	if s.from != 0 || s.to != len(p.units) {
		if err := s.schedule(0); err != nil {
			return err
		}
	}
	p.seed(loss)
	for _, t := range slices.Backward(s.tasks) {
		firstStep := len(out.Steps)
		if t.feed == wholeBatch {
			p.differentiate(s.batch(int(t.batch)))
		} else {
			p.multiplyBack(t.slot)
		}
		p.endTask()
		p.note(t, firstStep)
	}
	return p.err
}

func (p *planner) Commit(bound *plan.Plan) {
	for i := p.committed; i < len(p.values); i++ {
		p.values[i].addr = bound.Resolve(p.values[i].addr)
	}
	p.committed = len(p.values)
	if !p.inBackward {
		return
	}
	if p.cfg.NodeGradients {
		for i := range p.shares {
			p.shares[i].addr = bound.Resolve(p.shares[i].addr)
		}
	}
	p.commitWeights()
}

func (p *planner) Value(node int32) plan.Addr {
	if r := p.refs[node]; r.missing() || r.view != 0 {
		return 0
	}
	return p.addrOf(p.refs[node])
}

func (p *planner) Gradient(node int32) (plan.Addr, bool) {
	if int(node) >= len(p.refs) || p.refs[node].missing() {
		return 0, false
	}
	v := p.refs[node].value
	if !p.grads[v].reached() {
		return 0, false
	}
	return p.gradientOf(v), true
}

func (p *planner) CheckWeights() error {
	if err := p.noteVersions(); err != nil {
		return err
	}
	for u := range p.units {
		if err := p.checkVersions(int32(u)); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) Counts() planning.Counts { return p.counts }
