// Package retry repeats what may have met a passing fault.
package retry

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// firstPause doubles with each try, so that a short outage does not use them all up.
const firstPause = time.Second

type passing struct{ error }

func (e passing) Unwrap() error { return e.error }

// Passing marks an error that another try may not meet. It returns nil for nil.
func Passing(err error) error {
	if err == nil {
		return nil
	}
	return passing{err}
}

// ToolFailure marks the error of a child process that failed or ran out of time, and returns others as they are.
func ToolFailure(err error) error {
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) || errors.Is(err, context.DeadlineExceeded) {
		return passing{err}
	}
	return err
}

// Do repeats work while its error is marked as passing, and returns the last error.
// Tries count from 1. Warn is told of each error that is followed by another try.
func Do(ctx context.Context, tries int, warn func(string), work func(try int) error) error {
	for try := 1; ; try++ {
		err := work(try)
		if try == tries || !errors.As(err, &passing{}) || ctx.Err() != nil {
			return err
		}
		warn("trying again after this: " + err.Error())
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(firstPause << (try - 1)):
		}
	}
}
