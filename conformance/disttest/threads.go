// Package disttest runs tests as the ranks of a group: on goroutines, which need no
// MPI, or in processes under mpirun.
package disttest

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/dist"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/mpi"
)

// Test is what each rank runs.
type Test func(*testing.T, *dist.Group)

// OnGoroutines runs a test as some ranks, with a stand-in for MPI. It leaves the
// closing of the group to the test.
func OnGoroutines(t *testing.T, ranks int, test Test, options ...dist.Option) {
	j := newJob(ranks)
	var running sync.WaitGroup
	for i, r := range j.ranks {
		running.Go(func() {
			defer j.end()
			t.Run(fmt.Sprintf("rank %d of %d", i, ranks), func(t *testing.T) {
				group, err := Over(r, options...)
				must(t, err)
				test(t, group)
			})
		})
	}
	running.Wait()
}

// Alone returns the stand-in for a job of one rank.
func Alone() mpi.Comm { return newJob(1).ranks[0] }

// job is where the ranks meet.
type job struct {
	ranks []*rank

	mu              sync.Mutex
	changed         sync.Cond
	arrived, rounds int
	ended           bool // a rank is gone, so no other operation can complete
}

func newJob(ranks int) *job {
	j := &job{ranks: make([]*rank, ranks)}
	j.changed.L = &j.mu
	for i := range j.ranks {
		j.ranks[i] = &rank{job: j, number: i}
	}
	return j
}

func (j *job) end() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended = true
	j.changed.Broadcast()
}

// rank implements mpi.Comm.
type rank struct {
	*job
	number int
	memory []byte

	op     mpi.Op // of the call that it is in
	buffer []byte
}

func (r *rank) Rank() int    { return r.number }
func (r *rank) Size() int    { return len(r.ranks) }
func (r *rank) Close() error { return r.Do(mpi.Or, nil) }

// Buffer spoils the previous one, and returns one that is spoilt too.
func (r *rank) Buffer(size int) []byte {
	const junk = 0xfe
	r.memory = append(r.memory[:0], bytes.Repeat([]byte{junk}, max(size, len(r.memory), 8))...)
	return r.memory[:size]
}

func (r *rank) Do(op mpi.Op, buffer []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.op, r.buffer = op, buffer
	round := r.rounds
	if r.arrived++; r.arrived == len(r.ranks) {
		if err := r.complete(); err != nil {
			return err
		}
	}
	for r.rounds == round {
		if r.ended {
			return errors.New("another rank has ended")
		}
		r.changed.Wait()
	}
	return nil
}

func (j *job) complete() error {
	op, result := j.ranks[0].op, j.ranks[0].buffer
	for _, r := range j.ranks[1:] {
		if r.op != op || len(r.buffer) != len(result) {
			return fmt.Errorf("rank %d does operation %d on %d bytes, and rank 0 does %d on %d", r.number, r.op, len(r.buffer), op, len(result))
		}
		r.contribute(result)
	}
	for _, r := range j.ranks[1:] {
		copy(r.buffer, result)
	}
	j.arrived, j.rounds = 0, j.rounds+1
	j.changed.Broadcast()
	return nil
}

func (r *rank) contribute(result []byte) {
	switch r.op {
	case mpi.Gather:
		part := len(result) / len(r.ranks)
		copy(result[r.number*part:][:part], r.buffer[r.number*part:])
	case mpi.Or:
		for i, b := range r.buffer {
			result[i] |= b
		}
	case mpi.Sum32:
		add(mpi.As[float32](result), mpi.As[float32](r.buffer))
	case mpi.Sum64:
		add(mpi.As[float64](result), mpi.As[float64](r.buffer))
	}
}

func add[E float32 | float64](sums, terms []E) {
	for i, x := range terms {
		sums[i] += x
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Over returns the group of a communicator.
var Over = door.Over.(func(mpi.Comm, ...dist.Option) (*dist.Group, error))
