package sweeps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/publish"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// commit stores and publishes a tuning. Until the last step, a rename, jobs get
// the old tuning; if only that step is missed, Republish makes it up.
func commit(ctx context.Context, history *store.Store, dir publish.Dir, t tuning.Tuning, files []tuning.File, index mpi.Index) error {
	// A resumed sweep may have been killed here before, with other results.
	err := dir.Discard(t.Partition, t.Library, t.ID)
	if err == nil && slices.ContainsFunc(index.Entries, func(e mpi.Entry) bool { return e.Tuning == t.ID }) {
		_, err = dir.WriteTuning(t, files, false)
	}
	if err == nil {
		err = history.Finish(ctx, t, files, index)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot keep the tuning; 'switchpoint sweep --resume' tries again without measuring: %w", err),
			dir.Discard(t.Partition, t.Library, t.ID))
	}
	if _, err := dir.WriteIndex(index, false); err != nil {
		return fmt.Errorf("the tuning is stored but not yet served; 'switchpoint doctor --repair' publishes it: %w", err)
	}
	return nil
}

// Republish brings the published directory in line with the history, and
// reports whether it differed. With dryRun it only looks.
func (j Job) Republish(ctx context.Context, history *store.Store, dryRun bool) (differed bool, err error) {
	indexes, err := history.Indexes(ctx, store.Filter{})
	if err != nil {
		return false, err
	}
	for _, index := range indexes {
		// Under the lock, an index that was read cannot replace a newer one.
		lock, err := j.Home.lock(ctx, index.Partition)
		if errors.Is(err, ErrBusy) {
			continue // a sweep republishes when it starts
		} else if err != nil {
			return false, err
		}
		wrote, err := republish(ctx, history, j.Published, store.Filter{Partition: index.Partition, Library: index.Library.ID}, dryRun)
		if err := errors.Join(err, lock.Close()); err != nil {
			return false, withRemedy(err)
		}
		differed = differed || wrote
	}
	return differed, nil
}

func republish(ctx context.Context, history *store.Store, dir publish.Dir, filter store.Filter, dryRun bool) (differed bool, err error) {
	indexes, err := history.Indexes(ctx, filter)
	if err != nil {
		return false, err
	}
	for _, index := range indexes {
		var ids []string
		for _, entry := range index.Entries {
			ids = append(ids, entry.Tuning)
		}
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			wrote, err := republishTuning(ctx, history, dir, id, dryRun)
			if err != nil {
				return false, err
			}
			differed = differed || wrote
		}
		wrote, err := dir.WriteIndex(index, dryRun)
		if err != nil {
			return false, err
		}
		differed = differed || wrote
	}
	return differed, nil
}

func republishTuning(ctx context.Context, history *store.Store, dir publish.Dir, id string, dryRun bool) (bool, error) {
	t, err := history.Tuning(ctx, id)
	if err != nil {
		return false, err
	}
	files, err := history.Files(ctx, id)
	if err != nil {
		return false, err
	}
	return dir.WriteTuning(t, files, dryRun)
}
