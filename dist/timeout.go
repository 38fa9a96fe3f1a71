package dist

import (
	"context"
	"fmt"
	"time"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/mpi"
)

// defaultTimeout lets rank 0 evaluate or save while the others wait.
const defaultTimeout = time.Hour

// Option configures a group.
type Option func(*config)

type config struct {
	timeout time.Duration
	args.Checks
}

// Timeout sets how long a call waits for the other ranks, which is an hour by default. It
// then fails with an error that wraps context.DeadlineExceeded.
func Timeout(limit time.Duration) Option {
	return func(c *config) {
		c.Require(limit > 0, "the timeout is %v, and must be positive", limit)
		c.timeout = limit
	}
}

func newConfig(options []Option) config {
	c := config{timeout: defaultTimeout}
	args.Apply(&c, &c.Checks, options)
	return c
}

// within makes a call that waits for other ranks, and gives it up at the limit. Neither MPI
// nor NCCL can cancel one, so it goes on until the process exits: after an error, what
// the call uses must be neither touched nor freed.
func within(limit time.Duration, what string, call func() error) error {
	done, timer := make(chan error, 1), time.NewTimer(limit)
	defer timer.Stop()
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-timer.C:
		return fmt.Errorf("waited %v for %s: %w", limit, what, context.DeadlineExceeded)
	}
}

// timedComm puts a limit on each call that waits. A group makes no call after an error.
type timedComm struct {
	mpi.Comm
	limit time.Duration
}

func (c timedComm) Do(op mpi.Op, buffer []byte) error {
	return within(c.limit, "the other ranks", func() error { return c.Comm.Do(op, buffer) })
}

func (c timedComm) Close() error { return within(c.limit, "the other ranks to leave", c.Comm.Close) }
