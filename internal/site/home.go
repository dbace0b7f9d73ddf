package site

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
	"golang.org/x/sys/unix"

	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A Home is the absolute path of the folder that holds the state. All hosts of
// a sweep must see it under that path.
type Home string

func (h Home) database() string { return filepath.Join(string(h), "history.db") }

// Cache returns the folder of built programs.
func (h Home) Cache() string { return filepath.Join(string(h), "cache") }

// Work returns the folder of locks and running sweeps.
func (h Home) Work() string { return filepath.Join(string(h), "work") }

// Scratch returns the folder of a partition's running sweep.
func (h Home) Scratch(partition string) string {
	return filepath.Join(h.Work(), "sweep-"+url.QueryEscape(tuning.NodesOf(partition)))
}

// Spool returns the folder that is shared with the job that sweeps one library.
func (h Home) Spool(partition, library string) string {
	return filepath.Join(h.Work(), "job-"+url.QueryEscape(partition), "library-"+url.QueryEscape(library))
}

// Published returns the default publishing directory.
func (h Home) Published() publish.Dir { return publish.Dir(filepath.Join(string(h), "published")) }

// HasHistory reports whether anything was ever stored here.
func (h Home) HasHistory() bool {
	_, err := os.Stat(h.database())
	return !errors.Is(err, fs.ErrNotExist)
}

// IsAnothers reports whether the home exists and is closed to this user.
func (h Home) IsAnothers() bool {
	return errors.Is(unix.Access(string(h), unix.W_OK), fs.ErrPermission)
}

// OwnsHistory reports whether there is a history that this user can open, which
// takes the right to write.
func (h Home) OwnsHistory() bool { return unix.Access(h.database(), unix.W_OK) == nil }

// Create makes the home if it is not there.
func (h Home) Create() error {
	if err := publish.MakeReadableFolder(h.Work()); err != nil {
		return fmt.Errorf("cannot use the home: %w: choose another with --home", err)
	}
	return nil
}

// ErrBusy says that a partition is being swept.
var ErrBusy = errors.New("another sweep of this partition is running: wait for it, or stop it")

// LockPartition takes the lock that a sweep holds throughout. The kernel drops
// a lock when its holder dies.
func (h Home) LockPartition(ctx context.Context, partition string) (*flock.Flock, error) {
	// Those who only look hold it for an instant.
	return lock(ctx, h.Scratch(partition)+".lock", 200*time.Millisecond, ErrBusy)
}

// LockPublishing takes the lock under which what is current changes.
func (h Home) LockPublishing(ctx context.Context) (*flock.Flock, error) {
	return lock(ctx, filepath.Join(h.Work(), "publishing.lock"), 5*time.Minute, errors.New("another command has been publishing for minutes: see to it first"))
}

// LockDaemon takes the lock that keeps a home to one daemon.
func (h Home) LockDaemon(ctx context.Context) (*flock.Flock, error) {
	return lock(ctx, filepath.Join(h.Work(), "daemon.lock"), time.Second, fmt.Errorf("another daemon is using %s: stop it first", h))
}

func lock(ctx context.Context, path string, patience time.Duration, busy error) (*flock.Flock, error) {
	const pause = 20 * time.Millisecond
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	held := flock.New(path)
	_, err := held.TryLockContext(waiting, pause)
	if errors.Is(err, context.DeadlineExceeded) {
		err = busy
	}
	return held, err
}

// History returns sweeps, newest first, without making a history where there is none.
func (h Home) History(ctx context.Context, filter store.Filter) ([]store.Sweep, error) {
	if !h.HasHistory() {
		return nil, nil
	}
	history, err := h.OpenToRead(ctx)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	return h.Sweeps(ctx, history, filter)
}

// Sweeps is History on an open history. A sweep that is marked as running here
// while nobody holds its lock was killed, and is given as interrupted.
func (h Home) Sweeps(ctx context.Context, history *store.Store, filter store.Filter) ([]store.Sweep, error) {
	all, err := history.Sweeps(ctx, filter)
	for i, sweep := range all {
		if !sweep.Active() || sweep.InSlurm() {
			continue
		}
		held := flock.New(h.Scratch(sweep.Partition) + ".lock")
		if free, _ := held.TryRLock(); free {
			all[i].Status = store.Interrupted
			err = errors.Join(err, held.Unlock())
		}
	}
	return all, err
}
