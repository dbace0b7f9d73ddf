package site

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// An amendment changes a publication in the history. Served is what jobs get, which
// differs from it if the last change was interrupted before it replaced the index.
type amendment func(ctx context.Context, p store.Publication, served mpi.Index) error

// amend changes a library's publication, and returns what is then served.
func (pub Publisher) amend(ctx context.Context, partition, library string, change amendment) (serving Serving, err error) {
	filter := store.Filter{Partition: partition, Library: library}
	err = pub.locked(ctx, func() error {
		ctx := context.WithoutCancel(ctx) // Ctrl-C must not part the history from the index
		found, err := pub.History.Publications(ctx, filter)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return fmt.Errorf("the history in %s did not publish %s on %q: name the right one with --home", pub.Home, library, partition)
		}
		stored := found[0]
		served, err := pub.Published.Index(partition, library)
		if err != nil {
			served = stored.Index // it is about to be restored
		}
		if err := change(ctx, stored, served); err != nil {
			return err
		}
		if _, err := pub.republish(ctx, filter, false); err != nil {
			return fmt.Errorf("the change is stored but not yet served; run this command again to finish it: %w", err)
		}
		if found, err = pub.History.Publications(ctx, filter); err == nil {
			serving = servingOf(found[0])
			serving.Interrupted = interruption(served, stored.Index, found[0].Index)
		}
		return err
	})
	return serving, err
}

// interruption says what an amendment did about a difference between what was served and stored.
func interruption(served, stored, amended mpi.Index) Interruption {
	switch moved := !sameEntries(served, stored); {
	case sameEntries(amended, stored) && (moved || served.Pinned != stored.Pinned && amended.Pinned == stored.Pinned):
		return Finished
	case moved && sameEntries(amended, served):
		return Undone
	}
	return ""
}

func sameEntries(a, b mpi.Index) bool {
	return slices.EqualFunc(a.Entries, b.Entries, func(x, y mpi.Entry) bool {
		return x.Tuning == y.Tuning && x.Extent() == y.Extent()
	})
}

// Pin serves a tuning on its layouts, and keeps sweeps from replacing anything.
func (pub Publisher) Pin(ctx context.Context, id string) (Serving, error) {
	files, err := pub.History.Files(ctx, id)
	if err != nil {
		return Serving{}, err
	}
	own, err := publish.OwnIndex(files)
	if err != nil {
		return Serving{}, err
	} else if len(own.Entries) == 0 {
		return Serving{}, usage.Mark(fmt.Errorf("%q is no tuning that can be served: choose a finished sweep that is no recheck from 'switchpoint history'", id))
	}
	return pub.amend(ctx, own.Partition, own.Library.ID, func(ctx context.Context, p store.Publication, _ mpi.Index) error {
		p.Index = overlay(p.Index, own)
		p.Pinned = true
		return pub.History.Publish(ctx, p)
	})
}

// overlay returns an index with the entries of one tuning's own index in place
// of those for the same layouts.
func overlay(index, own mpi.Index) mpi.Index {
	var layouts []tuning.Layout
	served := true
	for _, entry := range own.Measured() {
		layouts = append(layouts, entry.Layout())
		served = served && slices.ContainsFunc(index.Measured(), func(e mpi.Entry) bool { return e.Tuning == entry.Tuning && e.Layout() == entry.Layout() })
	}
	if !served {
		index.Entries, index.Faulted = slices.Concat(index.Without(layouts...).Entries, own.Entries), false
	}
	return index
}

// Unpin lets sweeps replace what is served again.
func (pub Publisher) Unpin(ctx context.Context, partition, library string) (Serving, error) {
	return pub.amend(ctx, partition, library, func(ctx context.Context, p store.Publication, _ mpi.Index) error {
		p.Pinned = false
		return pub.History.Publish(ctx, p)
	})
}

// RollBack serves what was served before, and pins it. If the last rollback
// never reached jobs, it only finishes that one.
func (pub Publisher) RollBack(ctx context.Context, partition, library string) (Serving, error) {
	return pub.amend(ctx, partition, library, func(ctx context.Context, p store.Publication, served mpi.Index) error {
		undone, found, err := pub.History.RolledBack(ctx, partition, library)
		if err != nil || found && sameEntries(undone, served) && !sameEntries(p.Index, served) {
			return err
		}
		if len(p.Entries) == 0 && len(served.Entries) == 0 {
			return errors.New("nothing is served, so there is nothing to roll back: 'switchpoint pin ID' serves a tuning")
		}
		p.Pinned, p.Faulted = true, false
		return pub.History.RollBack(ctx, p)
	})
}

// Promote serves what is staged, which also ends a pin.
func (pub Publisher) Promote(ctx context.Context, partition, library string) (Serving, error) {
	return pub.amend(ctx, partition, library, func(ctx context.Context, p store.Publication, served mpi.Index) error {
		if p.Staged == nil {
			if !p.Pinned && (served.Pinned || !sameEntries(p.Index, served)) {
				return nil // it was promoted, but is not yet served
			}
			return errors.New("nothing is staged: see 'switchpoint status'")
		}
		p.Entries, p.Pinned, p.Faulted, p.Staged = p.Staged.Entries, false, false, nil
		return pub.History.Publish(ctx, p)
	})
}
