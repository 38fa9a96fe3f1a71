package cuda

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/internal/plan"
)

// ring is the pinned memory through which all data crosses between host and
// device. A transfer of any size goes through it piece by piece.
//
// Its slots are used in turn. A slot is filled; then sealed, by an event recorded
// behind its copies; and retired once that event is known to have completed, which
// delivers its downloads. Only then is it filled again.
type ring struct {
	ctx    driver.Context
	stream driver.Stream
	pinned []byte
	slots  []slot

	// These count slots from the beginning: number n is slots[n%len(slots)].
	// Number sealed is the one being filled, and has used bytes taken.
	sealed   int64
	used     int
	retired  atomic.Int64
	retiring sync.Mutex // retire alone needs no lock of the caller's

	stalls int64
}

type slot struct {
	memory     []byte
	done       driver.Event
	deliveries []delivery
}

// delivery is the last leg of a download, from a slot to the caller's memory.
type delivery struct{ to, from []byte }

// open may fail half way, and close must be called even then.
func (r *ring) open(ctx driver.Context, stream driver.Stream, slots, slotBytes int) (err error) {
	r.ctx, r.stream = ctx, stream
	if r.pinned, err = ctx.AllocPinned(slots * slotBytes); err != nil {
		return err
	}
	for memory := range slices.Chunk(r.pinned, slotBytes) {
		done, err := ctx.NewEvent()
		if err != nil {
			return err
		}
		r.slots = append(r.slots, slot{memory: memory, done: done})
	}
	return nil
}

func (r *ring) close() error {
	var errs []error
	for _, s := range r.slots {
		errs = append(errs, r.ctx.DestroyEvent(s.done))
	}
	if r.pinned != nil {
		errs = append(errs, r.ctx.FreePinned(r.pinned))
	}
	return errors.Join(errs...)
}

// upload queues a copy of parts, end to end, to an address.
func (r *ring) upload(to plan.Addr, parts ...[]byte) error {
	var left int
	for _, part := range parts {
		left += len(part)
	}
	var part []byte
	for left > 0 {
		piece, err := r.take(left)
		if err != nil {
			return err
		}
		for rest := piece; len(rest) > 0; {
			if len(part) == 0 {
				part, parts = parts[0], parts[1:]
			}
			n := copy(rest, part)
			rest, part = rest[n:], part[n:]
		}
		if err := r.ctx.Upload(r.stream, to, piece); err != nil {
			return err
		}
		to, left = to+plan.Addr(len(piece)), left-len(piece)
	}
	return nil
}

// download queues a copy from an address that fills each part in turn.
func (r *ring) download(from plan.Addr, parts []plan.Transfer) error {
	var left int
	for _, part := range parts {
		left += len(table.Bytes(part.Host))
	}
	var part []byte
	for left > 0 {
		piece, err := r.take(left)
		if err != nil {
			return err
		}
		if err := r.ctx.Download(r.stream, piece, from); err != nil {
			return err
		}
		for s, rest := r.slot(r.sealed), piece; len(rest) > 0; {
			if len(part) == 0 {
				part, parts = table.Bytes(parts[0].Host), parts[1:]
			}
			n := min(len(rest), len(part))
			s.deliveries = append(s.deliveries, delivery{part[:n], rest[:n]})
			rest, part = rest[n:], part[n:]
		}
		from, left = from+plan.Addr(len(piece)), left-len(piece)
	}
	return nil
}

func (r *ring) slot(n int64) *slot { return &r.slots[n%int64(len(r.slots))] }

// take returns pinned memory that the device is not using: at least one byte, and
// at most the number asked for. Its copy must be queued before the next call.
func (r *ring) take(bytes int) ([]byte, error) {
	if r.used == len(r.slot(r.sealed).memory) {
		if err := r.seal(); err != nil {
			return nil, err
		}
	}
	if err := r.makeRoom(); err != nil {
		return nil, err
	}
	free := r.slot(r.sealed).memory[r.used:]
	bytes = min(bytes, len(free))
	r.used += bytes
	return free[:bytes], nil
}

// makeRoom retires the oldest slot if that is the one to be filled.
func (r *ring) makeRoom() error {
	if retired := r.retired.Load(); r.sealed-retired == int64(len(r.slots)) {
		if err := r.await(retired); err != nil {
			return err
		}
		r.retire(retired + 1)
	}
	return nil
}

// endPlan gives a plan its event, even one that has copied nothing, as for cuBLAS alone.
func (r *ring) endPlan() error {
	if err := r.makeRoom(); err != nil {
		return err
	}
	return r.seal()
}

// seal ends the filling of a slot.
func (r *ring) seal() error {
	done := r.slot(r.sealed).done
	r.sealed, r.used = r.sealed+1, 0
	return r.ctx.Record(r.stream, done)
}

// isBusy reports whether the device has yet to finish its plans.
func (r *ring) isBusy() (bool, error) {
	if r.retired.Load() == r.sealed {
		return false, nil
	}
	reached, err := r.ctx.Reached(r.slot(r.sealed - 1).done)
	return !reached, err
}

func (r *ring) await(n int64) error {
	done := r.slot(n).done
	if reached, err := r.ctx.Reached(done); reached || err != nil {
		return err
	}
	r.stalls++
	return r.ctx.WaitEvent(done)
}

// retire delivers and frees the slots before number n, which the device has finished with.
func (r *ring) retire(n int64) {
	r.retiring.Lock()
	defer r.retiring.Unlock()
	for ; r.retired.Load() < n; r.retired.Add(1) {
		s := r.slot(r.retired.Load())
		for _, d := range s.deliveries {
			copy(d.to, d.from)
		}
		clear(s.deliveries)
		s.deliveries = s.deliveries[:0]
	}
}

// abandon drops all downloads, since a caller who has had an error may use their memory again.
func (r *ring) abandon() {
	r.retiring.Lock()
	defer r.retiring.Unlock()
	for i := range r.slots {
		r.slots[i].deliveries = nil
	}
}
