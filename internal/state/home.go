package sweeps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"switchpoint/internal/publish"
	"switchpoint/store"
)

// A Home is the absolute path of the folder that holds the state. All hosts of
// a sweep must see it under that path.
type Home string

func (h Home) database() string { return filepath.Join(string(h), "history.db") }
func (h Home) cache() string    { return filepath.Join(string(h), "cache") }
func (h Home) work() string     { return filepath.Join(string(h), "work") }

// Published returns the default publishing directory.
func (h Home) Published() publish.Dir { return publish.Dir(filepath.Join(string(h), "published")) }

// HasHistory reports whether anything was ever stored here.
func (h Home) HasHistory() bool {
	_, err := os.Stat(h.database())
	return !errors.Is(err, fs.ErrNotExist)
}

// Open opens the history, creating it if need be.
func (h Home) Open(ctx context.Context) (*store.Store, error) {
	if err := h.create(); err != nil {
		return nil, err
	}
	return store.Open(ctx, h.database())
}

func (h Home) create() error {
	if err := publish.MakeReadableFolder(h.work()); err != nil {
		return fmt.Errorf("cannot use the home: %w: choose another with --home", err)
	}
	return nil
}

// scratch returns the folder of a partition's running sweep.
func (h Home) scratch(partition string) string {
	return filepath.Join(h.work(), "sweep-"+url.QueryEscape(partition))
}

// ErrBusy says that a partition is being swept.
var ErrBusy = errors.New("another sweep of this partition is running: wait for it, or stop it")

// lock takes a partition's lock, which the kernel drops when its holder dies.
func (h Home) lock(ctx context.Context, partition string) (*flock.Flock, error) {
	// Those who only look hold the lock for an instant.
	const patience, pause = 200 * time.Millisecond, 20 * time.Millisecond
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(h.scratch(partition) + ".lock")
	_, err := lock.TryLockContext(waiting, pause)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ErrBusy
	}
	return lock, err
}

// History returns sweeps, newest first. One that is marked as running while
// nobody holds its lock was killed, and is given as interrupted.
func (h Home) History(ctx context.Context, filter store.Filter) ([]store.Sweep, error) {
	if !h.HasHistory() {
		return nil, nil
	}
	history, err := h.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	all, err := history.Sweeps(ctx, filter)
	for i, sweep := range all {
		if sweep.Status != store.Running {
			continue
		}
		lock := flock.New(h.scratch(sweep.Partition) + ".lock")
		if free, _ := lock.TryRLock(); free {
			all[i].Status = store.Interrupted
			err = errors.Join(err, lock.Unlock())
		}
	}
	return all, err
}
