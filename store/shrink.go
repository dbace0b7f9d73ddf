package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"switchpoint/internal/sys/disk"
)

// Bytes returns what the history takes on its disk.
func (s *Store) Bytes() int64 { return fileBytes(s.path) + fileBytes(s.path+"-wal") }

// Shrink gives the room of what was removed back to the disk. A history from release
// 1.0.0 must be rewritten once for that. If the disk is too full, Shrink leaves it,
// and returns how many more free bytes it needs.
func (s *Store) Shrink(ctx context.Context) (needed int64, err error) {
	var incremental bool
	var used int64
	if err := s.db.QueryRowContext(ctx, `SELECT auto_vacuum = 2, (page_count - freelist_count) * page_size
		FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&incremental, &used); err != nil {
		return 0, s.explain(err)
	}
	if incremental {
		err = s.inBatches(ctx, func(pages int) (bool, error) {
			// The pragma frees a page for each row that is read.
			freed, err := list(ctx, s, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pages))
			return len(freed) == pages, err
		})
	} else {
		needed, err = s.rewrite(ctx, used)
	}
	return needed, errors.Join(err, s.emptyLog(ctx))
}

// rewrite makes the history one that can give single pages back. All that it holds passes through its journal.
func (s *Store) rewrite(ctx context.Context, used int64) (needed int64, err error) {
	if err := s.emptyLog(ctx); err != nil {
		return 0, err
	}
	const mebibyte = 1 << 20
	room := used + used/8 + mebibyte/8
	if free, err := disk.Free(filepath.Dir(s.path)); err != nil || free < room {
		return ((room-free)/mebibyte + 1) * mebibyte, err
	}
	// A quota can stop it too, or SQLite's temporary copy being on the same disk.
	if _, err = s.db.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM"); errors.Is(kindOf(err), ErrFull) {
		return room, nil
	}
	return 0, s.explain(err)
}

// inBatches repeats a step while it has more to do. Each is a transaction that
// needs room in the journal, so they become smaller if the disk is short of that.
func (s *Store) inBatches(ctx context.Context, step func(size int) (more bool, err error)) error {
	for size := 256; ; {
		// This lets a write-ahead log, as release 1.0.0's, start over. If it fails, the step may fit all the same.
		_, _ = s.db.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
		more, err := step(size)
		if errors.Is(err, ErrFull) && size > 1 {
			size /= 4
		} else if err != nil || !more {
			return err
		}
	}
}

// emptyLog cuts a write-ahead log, if the history still has one, to nothing, unless somebody keeps reading.
// Writers wait meanwhile, so it soon gives up.
func (s *Store) emptyLog(ctx context.Context) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, "PRAGMA busy_timeout = 2000; PRAGMA wal_checkpoint(TRUNCATE)")
	_, restoring := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = "+patienceMillis)
	return s.explain(errors.Join(err, restoring))
}
