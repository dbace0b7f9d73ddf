// Package site decides what is current, and keeps the published directory in
// line with the history.
package site

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"switchpoint/internal/serve/publish"
	"switchpoint/store"
)

// A Publisher is a history and the directory that it is published in.
type Publisher struct {
	History   *store.Store
	Home      Home
	Published publish.Dir
}

// locked makes a change while nobody else does, so that an index that was read
// cannot replace a newer one.
func (pub Publisher) locked(ctx context.Context, change func() error) error {
	lock, err := pub.Home.LockPublishing(ctx)
	if err != nil {
		return WithRemedy(err)
	}
	defer lock.Close()
	return WithRemedy(change())
}

// WithRemedy adds the next step to an error of a full disk.
func WithRemedy(err error) error {
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && !errors.Is(err, errFull) {
		return fmt.Errorf("%w: %w", err, errFull)
	}
	return err
}

var errFull = errors.New("free some space on that disk; what was published is unchanged")

// Republish brings the published directory in line with the history, and
// reports whether it differed. It also removes what killed publishes left. With
// dryRun it only looks.
func (pub Publisher) Republish(ctx context.Context, filter store.Filter, dryRun bool) (differed bool, err error) {
	err = pub.locked(ctx, func() error {
		var cleaning error
		if !dryRun {
			cleaning = pub.clean(ctx, filter, time.Time{})
		}
		differed, err = pub.republish(ctx, filter, dryRun)
		return errors.Join(err, cleaning)
	})
	return differed, err
}

func (pub Publisher) republish(ctx context.Context, filter store.Filter, dryRun bool) (differed bool, err error) {
	publications, err := pub.History.Publications(ctx, filter)
	if err != nil {
		return false, err
	}
	for _, p := range publications {
		for _, id := range tuningsOf(p) {
			wrote, err := pub.republishTuning(ctx, id, dryRun)
			if err != nil {
				return false, err
			}
			differed = differed || wrote
		}
		wrote, err := pub.Published.WriteIndex(p.Index, dryRun)
		if err != nil {
			return false, err
		}
		differed = differed || wrote
	}
	return differed, nil
}

// tuningsOf returns the tunings that need files. Staged ones have them, to be tried.
func tuningsOf(p store.Publication) []string {
	if p.Staged == nil {
		return p.Tunings()
	}
	return append(p.Tunings(), p.Staged.Tunings()...)
}

func (pub Publisher) republishTuning(ctx context.Context, id string, dryRun bool) (bool, error) {
	t, err := pub.History.Tuning(ctx, id)
	if err != nil {
		return false, err
	}
	files, err := pub.History.Files(ctx, id)
	if err != nil {
		return false, err
	}
	return pub.Published.WriteTuning(t, files, dryRun)
}
