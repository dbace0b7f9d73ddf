package site

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Current returns a library's publication and the results that it serves. Both
// are empty before its first sweep.
func (pub Publisher) Current(ctx context.Context, partition, library string) (p store.Publication, results []tuning.Result, err error) {
	found, err := pub.History.Publications(ctx, store.Filter{Partition: partition, Library: library})
	if err != nil || len(found) == 0 {
		return p, nil, err
	}
	results, err = publish.Results(found[0].Index, func(id string) (tuning.Tuning, error) { return pub.History.Tuning(ctx, id) })
	return found[0], results, err
}

// Commit stores a tuning and publishes what its standings say, or with staging
// only offers that. Name is the configuration's for the library, if it has one.
func (pub Publisher) Commit(ctx context.Context, t tuning.Tuning, library publish.Library, name string, staging bool) (tuning.Tuning, error) {
	err := pub.locked(ctx, func() error {
		old, current, err := pub.Current(ctx, t.Partition, t.Library)
		if err != nil {
			return err
		}
		proposed, files := publish.Build(library, t, old.Index, current)
		if proposed.Name = name; name == "" {
			proposed.Name = old.Name
		}
		var p store.Publication
		p, t.Held = decide(old, proposed, t, staging)
		return pub.save(ctx, t, files, p)
	})
	return t, err
}

// decide returns the publication that follows a sweep. A pin holds against all.
// Staging holds back what is new, but not the withdrawal of what has failed.
func decide(old store.Publication, proposed mpi.Index, t tuning.Tuning, staging bool) (store.Publication, tuning.Hold) {
	var withdrawn []tuning.Layout
	changes := slices.Contains(proposed.Tunings(), t.ID)
	proposed.Verified, proposed.Pinned, proposed.Faulted = old.Verified, old.Pinned, old.Faulted
	for _, result := range t.Results {
		if result.Standing == tuning.Withdraws {
			withdrawn = append(withdrawn, result.Layout)
		}
		if result.Standing != tuning.Narrower {
			proposed.Verified, proposed.Faulted = t.Created, false
		}
	}
	kept := proposed
	kept.Entries = old.Entries
	switch {
	case !changes:
		return store.Publication{Index: kept, Staged: old.Staged}, ""
	case old.Pinned:
		kept.Faulted = len(withdrawn) > 0
		return store.Publication{Index: kept, Staged: &proposed}, tuning.Pin
	case staging:
		return store.Publication{Index: kept.Without(withdrawn...), Staged: &proposed}, tuning.Staging
	}
	return store.Publication{Index: proposed}, ""
}

// save keeps a tuning. Until the last step, a rename, jobs get the old one. Once
// the history has it, Republish makes up for any step that is missed.
func (pub Publisher) save(ctx context.Context, t tuning.Tuning, files []tuning.File, p store.Publication) error {
	hasFolder := slices.Contains(tuningsOf(p), t.ID)
	// A resumed sweep may have been killed here before, with other results.
	err := errors.Join(pub.Published.Discard(t.Partition, t.Library, t.ID), pub.Published.Clean(t.Partition, t.Library))
	if err == nil && hasFolder {
		err = pub.Published.Draft(t, files)
	}
	if err == nil {
		err = pub.History.Finish(ctx, t, files, p)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot keep the tuning; 'switchpoint sweep --resume' tries again without measuring: %w", err),
			pub.Published.Clean(t.Partition, t.Library))
	}
	if hasFolder {
		err = pub.Published.Release(t)
	}
	if err == nil {
		_, err = pub.Published.WriteIndex(p.Index, false)
	}
	if err != nil {
		return fmt.Errorf("the tuning is stored but not yet served; 'switchpoint doctor --repair' publishes it: %w", err)
	}
	return nil
}
