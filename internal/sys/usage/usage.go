// Package usage marks errors that the user's input caused, which exit with
// status 2 where a failure exits with 1.
package usage

import "errors"

type badInput struct{ error }

func (e badInput) Unwrap() error { return e.error }

// Mark returns err marked as bad input, or nil for nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return badInput{err}
}

// Is reports whether err was marked.
func Is(err error) bool { return errors.As(err, &badInput{}) }
