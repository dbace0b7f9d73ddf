package site

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"switchpoint/store"
)

// Open opens the history, creating it if need be.
func (h Home) Open(ctx context.Context) (*store.Store, error) { return h.open(ctx, store.Open) }

// OpenToRead is Open for a command that only looks, and works on any full disk.
func (h Home) OpenToRead(ctx context.Context) (*store.Store, error) {
	return h.open(ctx, store.OpenToRead)
}

func (h Home) open(ctx context.Context, open func(context.Context, string) (*store.Store, error)) (*store.Store, error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	// SQLite would take such a file for a new database, and drop its log.
	const smallestPage = 512
	info, err := os.Stat(h.database())
	if errors.Is(err, fs.ErrNotExist) {
		err = h.createHistory(ctx)
	} else if err == nil && info.Size() < smallestPage {
		err = fmt.Errorf("history %s: it has only %d bytes, so it was emptied or cut short: %w", h.database(), info.Size(), store.ErrDamaged)
	}
	if err != nil {
		return nil, err
	}
	history, err := open(ctx, h.database())
	if err == nil {
		h.keepReserve()
	}
	return history, err
}

// createHistory makes one that appears whole, so that an empty one always means a loss.
func (h Home) createHistory(ctx context.Context) error {
	busy := errors.New("another command is creating the history: try again")
	held, err := lock(ctx, filepath.Join(h.Work(), "history.lock"), time.Minute, busy)
	if err != nil {
		return err
	}
	defer held.Close()
	if h.HasHistory() {
		return nil
	}
	// The history may be a link to another disk.
	path := h.database()
	if target, err := os.Readlink(path); err == nil && filepath.IsAbs(target) {
		path = target
	} else if err == nil {
		path = filepath.Join(string(h), target)
	}
	draft := path + ".new"
	// SQLite would apply the log of a history that was moved away to the new one.
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		err = errors.Join(err, os.RemoveAll(path+suffix), os.RemoveAll(draft+suffix))
	}
	if err := errors.Join(err, os.RemoveAll(draft)); err != nil {
		return err
	}
	history, err := store.Open(ctx, draft)
	if err != nil {
		return err
	}
	if err := history.Close(); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
