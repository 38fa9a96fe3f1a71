package merge

import (
	"errors"
	"sync"
	"time"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph/internal/eval"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Merger copies a piece of each of some requests to one tape, hands that to the device, and
// empties the tape. So it holds nothing from flush to flush. Its caller holds the weights' read lock.
type Merger struct {
	Scale
	Tally
	// Peers, if set, is shared by mergers that run side by side. Each read-locks it while it has scratch.
	Peers *sync.RWMutex

	copier
	eval   *eval.Evaluator
	gather plan.Gatherer
	wanted []int32
	most   int // the nodes and the data of its largest tape since IsOversized
}

// Tally is what a merger has done.
type Tally struct {
	planning.Counts
	Steps    int
	Planning time.Duration
}

// New returns a merger.
func New(rt device.Runtime, strategy batcher.Strategy, cfg planning.Config) *Merger {
	m := &Merger{Scale: ScaleOf(rt, cfg), copier: copier{slots: map[*weights.Param]int32{}}}
	cfg.Inference, cfg.Transient = true, true
	m.eval = eval.New(&m.to, rt, strategy, cfg)
	return m
}

// Capacity estimates the bytes of its buffers. The planner's are a few times the tape's.
func (m *Merger) Capacity() int64 { return 4 * int64(m.to.Capacity()) }

// IsOversized reports whether its buffers are far larger than all flushes since the last call have needed.
func (m *Merger) IsOversized() bool {
	most := m.most
	m.most = 0
	return cap(m.to.Nodes)+cap(m.to.Data) > 8*most
}

// maxWaveNodes bounds the memory that the planner takes.
const maxWaveNodes = 1 << 18

// Compute starts all of a request's read, in waves.
func (m *Merger) Compute(r *Request) error {
	// Each wave loads all weights, which takes longer than its arithmetic unless it is wide.
	wave := tape.Work{Nodes: maxWaveNodes}
	for _, slot := range r.tape.Params {
		if !slot.Table {
			wave.Elements += 2 * int64(slot.Width)
		}
	}
	wave.Elements = min(max(wave.Elements, m.Wave), 16*m.Wave)
	for !r.IsDone() {
		r.Cut(func(w tape.Work) bool { return !w.Exceeds(wave) })
		m.Flush([]*Request{r})
	}
	return r.Err
}

// Flush starts the piece that has been cut of each request, or sets its Err.
func (m *Merger) Flush(batch []*Request) {
	err := m.tryAmongPeers(batch)
	switch half := len(batch) / 2; {
	case err == nil:
	case half > 0: // one request may be to blame, as by closed parameters or by its size
		m.Flush(batch[:half])
		m.Flush(batch[half:])
	case errors.Is(err, device.ErrOutOfMemory) && batch[0].halve():
		m.Flush(batch)
	default:
		batch[0].Err = err
	}
}

// tryAmongPeers blames no request for the memory that the plans of other mergers take.
func (m *Merger) tryAmongPeers(batch []*Request) error {
	if m.Peers == nil {
		return m.try(batch)
	}
	m.Peers.RLock()
	err := m.try(batch)
	m.Peers.RUnlock()
	if len(batch) > 1 || !errors.Is(err, device.ErrOutOfMemory) {
		return err
	}
	m.Peers.Lock()
	defer m.Peers.Unlock()
	return m.try(batch)
}

func (m *Merger) try(batch []*Request) error {
	defer m.reset()
	err := m.copyAll(batch)
	if err == nil {
		err = m.eval.Run(m.eval.Planner, func(p *plan.Plan) error { return m.fill(p, batch) })
	}
	for _, r := range batch {
		if err == nil {
			r.advance()
		} else {
			r.withdraw()
		}
	}
	if counts := m.eval.Planner.Counts(); err == nil {
		m.Batches, m.Products = m.Batches+counts.Batches, m.Products+counts.Products
		m.Steps, m.Planning = m.Steps+m.eval.Steps, m.Planning+m.eval.Planning
	}
	return err
}

func (m *Merger) reset() {
	m.most = max(m.most, len(m.to.Nodes)+len(m.to.Data))
	m.eval.Reset()
	m.copier.reset()
}

// errFull reaches no user, as one request fits by itself.
var errFull = errors.New("the requests do not fit on one tape")

func (m *Merger) copyAll(batch []*Request) error {
	for i, r := range batch {
		if i > 0 && !m.to.HasRoomFor(r.tape.Len()) {
			return errFull
		}
		m.copyPiece(r)
		if m.err != nil {
			return m.err
		}
	}
	return nil
}

// fill plans the merged tape, the copies of what the requests keep, and their downloads.
func (m *Merger) fill(p *plan.Plan, batch []*Request) error {
	m.wanted = append(m.wanted[:0], m.targets...)
	for _, s := range m.stores {
		m.wanted = append(m.wanted, s.node)
	}
	if err := m.eval.Planner.Forward(p, m.wanted...); err != nil {
		return err
	}
	if len(m.targets) > 0 {
		from := m.eval.Join(p, m.targets)
		for _, r := range batch {
			if r.endsRead() && len(r.into) > 0 {
				p.Download(from, r.into)
				from = from.Plus(len(r.into))
			}
		}
	}
	for _, s := range m.stores {
		m.gather.Copy(s.to, m.eval.Planner.Value(s.node), m.to.SizeOf(s.node))
	}
	m.gather.AddTo(p)
	return nil
}
