package hub

import (
	"context"
	"errors"
	"time"
)

// transient is a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

const (
	attempts   = 3
	firstPause = 250 * time.Millisecond
)

// retry calls try until it has met a transient failure that many times in a row without getting further.
func retry(ctx context.Context, attempts int, try func() (gotFurther bool, err error)) error {
	for failures := 0; ; {
		gotFurther, err := try()
		if _, isTransient := errors.AsType[transient](err); !isTransient || ctx.Err() != nil {
			return err
		}
		if gotFurther {
			failures = 0
			continue
		}
		if failures++; failures == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(firstPause << (failures - 1)):
		}
	}
}
