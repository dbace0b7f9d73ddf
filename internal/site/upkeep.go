package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

// Pruned is what the retention rules removed.
type Pruned struct {
	Launches int64    `json:"launches"`
	Tunings  []string `json:"tunings"`
	// FreedBytes is how much smaller the history has become.
	FreedBytes int64 `json:"freed_bytes"`
	// NeededBytes is how much more room its disk must have before it can shrink.
	NeededBytes int64 `json:"needed_bytes,omitempty"`
}

// Prune applies the retention rules and shrinks the history, even on a full disk.
// Tunings stay in the history, so pinning one brings its files back.
func (pub Publisher) Prune(ctx context.Context, c config.Config) (pruned Pruned, err error) {
	before := pub.History.Bytes()
	err = pub.Home.withReserve(ctx, func() (err error) {
		// Files go first, as that takes no room and makes some.
		if pruned.Tunings, err = pub.discardUnused(ctx, c.KeepTuningsDays.DaysAgo()); err != nil {
			return err
		}
		if pruned.Launches, err = pub.History.DropSamples(ctx, c.KeepSamplesDays.DaysAgo()); err != nil {
			return err
		}
		pruned.NeededBytes, err = pub.History.Shrink(ctx)
		return err
	})
	pruned.FreedBytes = max(0, before-pub.History.Bytes())
	return pruned, err
}

func (pub Publisher) discardUnused(ctx context.Context, since time.Time) ([]string, error) {
	ids := []string{}
	err := pub.locked(ctx, func() error {
		unused, err := pub.History.Unused(ctx, since)
		for _, sweep := range unused {
			if err == nil && pub.Published.Has(sweep.Partition, sweep.Library, sweep.ID) {
				ids = append(ids, sweep.ID)
				err = pub.Published.Discard(sweep.Partition, sweep.Library, sweep.ID)
			}
		}
		return errors.Join(err, pub.clean(ctx, store.Filter{}, since))
	})
	return ids, err
}

// Backup copies the history to a new file, which appears only when it is whole.
func (pub Publisher) Backup(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return usage.Mark(fmt.Errorf("%s exists: give a new file's name", path))
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	defer func() { _ = pending.Cleanup() }()
	if err := pub.History.Backup(ctx, pending.Name()); err != nil {
		return fmt.Errorf("cannot write the backup %s: %w", path, err)
	}
	return pending.CloseAtomicallyReplace()
}
