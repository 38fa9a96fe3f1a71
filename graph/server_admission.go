package graph

import (
	"context"
	"fmt"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/blame"
)

// errLate names no line: it is the load's fault, and under overload it is made very often.
var errLate = failf(ErrBusy, "the server is busy: it would not finish the request before its deadline")

// admit waits for a place, and returns a spare graph or nil, and the number of the request.
func (s *Server) admit(ctx context.Context) (g *Graph, number uint64, err error) {
	held, pause, err := s.enqueue(ctx)
	if err != nil {
		sleep(ctx, pause)
		return nil, 0, err
	}
	isPlaced := false
	if ctx.Err() == nil {
		select {
		case s.places <- struct{}{}:
			isPlaced = true
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held -= held
	s.stats.Queued--
	if !isPlaced {
		s.signal()
		return nil, 0, blame.Caller(whyDone(ctx))
	}
	s.stats.Running++
	s.stats.Requests++
	return s.spare.take(), uint64(s.stats.Requests), nil
}

// enqueue returns the places that the caller holds while it waits for another, or else how long
// its refusal is to take.
func (s *Server) enqueue(ctx context.Context) (held int, pause time.Duration, err error) {
	now := time.Now()
	left := timeLeft(ctx, now)
	s.mu.Lock()
	defer s.mu.Unlock()
	ahead := s.stats.Running + s.stats.Queued - s.limits.running
	switch {
	case s.err != nil:
		return 0, 0, s.err
	case s.rt == nil:
		return 0, 0, errorf(ErrArgument, "the server was not made by NewServer")
	case s.closed:
		return 0, 0, blame.Caller(fmt.Errorf("server: %w", exec.ErrClosed))
	case left > 0 && s.wouldBeLate(now, left, ahead):
		err = errLate
	case ahead >= s.limits.queued:
		err = errorf(ErrBusy, "the server is busy: it runs %d requests and queues %d", s.limits.running, s.limits.queued)
	case ahead >= 0:
		if held = enclosingRequests(); held > 0 && s.held+held >= s.limits.running {
			err = errorf(ErrBusy, "all %d places would be held by requests that wait for requests", s.limits.running)
		}
	}
	if err != nil {
		s.stats.Refused++
		return 0, s.gate.Refused(now, 0, left), err
	}
	s.held += held
	s.stats.Queued++
	return held, 0, nil
}

// wouldBeLate foresees that of a request with some others ahead of it in the queue. To refuse it
// now spares its recording.
func (s *Server) wouldBeLate(now time.Time, left time.Duration, ahead int) bool {
	if s.gate.IsClosed(now, left) && s.queue.HasBacklog() || ahead >= 0 && !s.gate.AdmitsToQueue(ahead, s.limits.running, left) {
		return true
	}
	others, own := s.queue.ForecastNext(left)
	return !s.gate.AdmitsFirstRead(others, own, left)
}

// park queues a request's read, unless that would end too late.
func (s *Server) park(r *request) error {
	now := time.Now()
	left := timeLeft(r.Context, now)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.reads++; r.reads {
	case 1:
		others, own := s.queue.Forecast(&r.Read, left)
		r.isRefused, r.wasted = !s.gate.AdmitsFirstRead(others, own, left), now.Sub(r.began)
	case 2:
		r.stepping = s.gate.AdmitsSecondRead(left)
		r.isRefused, r.wasted = r.isRefused || r.stepping == 0, now.Sub(r.began)
	}
	if r.isRefused {
		return errLate
	}
	s.queue.Add(&r.Read)
	s.signalIfReady()
	return nil
}

// dismiss frees the place of a request that has ended.
func (s *Server) dismiss(g *Graph) {
	ctx, visit, now := g.request.Context, g.request.visit, time.Now()
	g.dead, g.request.Context = errRequestEnded, nil
	g.clear()
	left, pause := timeLeft(ctx, now), time.Duration(0)
	s.mu.Lock()
	s.stats.Running--
	s.spare.put(g)
	<-s.places
	if visit.isRefused {
		s.stats.Refused++
		pause = s.gate.Refused(now, visit.wasted, left)
	}
	if !visit.isRefused || visit.stepping > 0 {
		s.gate.Ended(now.Sub(visit.began), left, visit.stepping)
	}
	if s.closed || !s.willTrim {
		s.willTrim = true
		s.signal()
	}
	s.mu.Unlock()
	sleep(ctx, pause)
}

var errRequestEnded = fmt.Errorf("the graph's request has ended: %w", exec.ErrClosed)

// enclosingRequests returns how many requests are running on the caller's goroutine.
func enclosingRequests() int { return blame.Depth("graph.runRequest") }

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}
