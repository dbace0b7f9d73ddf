package site

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"switchpoint/internal/sys/disk"
)

// The reserve is a file that holds room for pruning, since on a full disk SQLite
// cannot even delete. It covers the journal of a batch of deletions, or the 4 MiB
// write-ahead log of a history that release 1.0.0 left.
const reserveBytes = 8 << 20

func (h Home) reserve() string { return filepath.Join(h.Work(), "reserve") }

func (h Home) reserveLock() string { return h.reserve() + ".lock" }

// keepReserve tops the reserve up, unless it is in use. Only the history's owner
// does, who could not use what root had made.
func (h Home) keepReserve() {
	var history unix.Stat_t
	if unix.Stat(h.database(), &history) != nil || int(history.Uid) != os.Geteuid() {
		return
	}
	held := flock.New(h.reserveLock())
	if free, _ := held.TryLock(); free {
		defer held.Close()
		h.growReserve(0)
	}
}

// withReserve does some work in the reserve's room, and then takes that back.
func (h Home) withReserve(ctx context.Context, work func() error) error {
	if _, err := os.Stat(h.reserve()); err != nil {
		return work()
	}
	held, err := lock(ctx, h.reserveLock(), time.Hour, errors.New("another command has been pruning for an hour: see to it first"))
	if err != nil {
		return err
	}
	defer held.Close()
	if info, err := os.Stat(h.reserve()); err == nil && os.Truncate(h.reserve(), 0) == nil {
		defer h.growReserve(info.Size())
	}
	return work()
}

// growReserve takes a quarter of the free room at most, unless it is owed more.
// Whatever fails, the home works without it.
func (h Home) growReserve(owed int64) {
	file, err := os.OpenFile(h.reserve(), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return
	}
	free, _ := disk.Free(h.Work())
	// Zeros would take no room where the file system compresses.
	if written, err := io.CopyN(file, rand.Reader, max(owed, min(reserveBytes, (size+free)/4))-size); err != nil {
		_ = file.Truncate(size + min(written, owed)) // leave the last of a quota to others
	}
}
