package batcher

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/team"
)

// lookahead runs the early passes of a graph's first flush on another core, over the part of the
// tape that has been recorded so far. Where later nodes revise the repeats or the cuts, matching
// starts again. So the plan is the same however far that core has got.
//
// Its goroutine ends with the flush, or soon after the tape stops growing. Nothing waits for it to start.
type lookahead struct {
	isActive atomic.Bool // the stages belong to whoever holds working
	serve    func()

	running, hasNews atomic.Bool
	posting          sync.Mutex // guards settled
	settled          tape.Settled

	working sync.Mutex
	mirror  tape.Tape
}

const (
	// patience is how long the goroutine spins for more nodes. To start it again costs the recorder tens of microseconds.
	patience = time.Millisecond
	// mostInferred bounds the nodes that are matched in vain for a graph that turns out to run in waves.
	mostInferred = 1 << 18
)

func (p *planner) LookAhead() bool {
	if p.ahead == nil {
		p.ahead = &lookahead{serve: p.serveAhead}
	}
	a := p.ahead
	if !a.isActive.Load() {
		if p.hasFlushed {
			return false
		}
		p.beginFlush()
		p.cells.Tape = &a.mirror
		a.isActive.Store(true)
	}
	a.posting.Lock()
	a.settled.Follow(p.tape)
	a.posting.Unlock()
	a.hasNews.Store(true)
	if !a.running.Swap(true) {
		go a.serve()
	}
	return !p.cfg.Inference || len(p.tape.Nodes) < mostInferred
}

func (p *planner) serveAhead() {
	a := p.ahead
	defer a.running.Store(false)
	for team.Spin(patience, func() bool { return a.hasNews.Load() || !a.isActive.Load() }) && a.isActive.Load() {
		a.working.Lock()
		if a.hasNews.Swap(false) {
			p.advance()
		}
		a.working.Unlock()
	}
}

// advance runs the early passes on what is settled. It lets the tape grow first if they have had to
// start again too often, so that they take linear time in all.
func (p *planner) advance() {
	a := p.ahead
	a.posting.Lock()
	a.mirror.Mirror(&a.settled)
	a.posting.Unlock()
	if p.flush.wasted <= len(a.mirror.Nodes) {
		_ = p.runPasses(passes[:earlyPasses]) // none of them fails
	}
}

// takeOver ends the lookahead, and reports whether there was one, which has then begun a flush.
func (p *planner) takeOver() bool {
	p.hasFlushed = true
	a := p.ahead
	if a == nil || !a.isActive.Load() {
		return false
	}
	a.isActive.Store(false)
	a.hasNews.Store(false)
	if !team.Spin(patience, a.working.TryLock) {
		a.working.Lock()
	}
	defer a.working.Unlock()
	a.settled.Reset()
	a.mirror.Mirror(&a.settled)
	p.cells.Tape = p.tape
	return true
}

// dropLookahead comes before any use of the stages that is not a flush.
func (p *planner) dropLookahead() {
	if p.takeOver() {
		p.cells.Reset()
		p.repeats.Truncate(0)
	}
}
