package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

// Pruned is what the retention rules removed.
type Pruned struct {
	Launches int64    `json:"launches"`
	Tunings  []string `json:"tunings"`
}

// Prune applies the retention rules. Tunings stay in the history, so pinning one
// brings its files back.
func (pub Publisher) Prune(ctx context.Context, c config.Config) (pruned Pruned, err error) {
	pruned.Tunings = []string{}
	if pruned.Launches, err = pub.History.DropSamples(ctx, c.KeepSamplesDays.DaysAgo()); err != nil {
		return pruned, err
	}
	err = pub.locked(ctx, func() error {
		unused, err := pub.History.Unused(ctx, c.KeepTuningsDays.DaysAgo())
		for _, sweep := range unused {
			if err == nil && pub.Published.Has(sweep.Partition, sweep.Library, sweep.ID) {
				pruned.Tunings = append(pruned.Tunings, sweep.ID)
				err = pub.Published.Discard(sweep.Partition, sweep.Library, sweep.ID)
			}
		}
		return errors.Join(err, pub.clean(ctx, store.Filter{}, c.KeepTuningsDays.DaysAgo()))
	})
	return pruned, err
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
