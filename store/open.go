package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Open opens the history at path, creating or upgrading it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := connect(ctx, path)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenToRead is Open for a short look. If the disk has no room to upgrade the
// history, it gives an upgraded copy in the folder of temporary files, which
// refuses writes and sees no later ones.
func OpenToRead(ctx context.Context, path string) (*Store, error) {
	s, err := Open(ctx, path)
	if !errors.Is(err, ErrFull) {
		return s, err
	}
	folder, problem := os.MkdirTemp("", "switchpoint-")
	if problem == nil {
		copied := filepath.Join(folder, filepath.Base(path))
		if problem = copyUpgraded(ctx, path, copied); problem == nil {
			return &Store{db: sql.OpenDB(connector{copied, "mode=ro"}), path: path, temporary: folder}, nil
		}
		_ = os.RemoveAll(folder) // the first error matters more
	}
	return nil, fmt.Errorf("%w; to read it meanwhile, set TMPDIR to a folder with room for a copy (%w)", err, problem)
}

func copyUpgraded(ctx context.Context, from, to string) error {
	s, err := connect(ctx, from)
	if err != nil {
		return err
	}
	if err := errors.Join(s.Backup(ctx, to), s.Close()); err != nil {
		return err
	}
	if s, err = Open(ctx, to); err != nil {
		return err
	}
	return s.Close()
}

// connect opens a history of any format.
func connect(ctx context.Context, path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	var volume unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(path), &volume); err != nil {
		return nil, err
	}
	s := &Store{db: sql.OpenDB(connector{path: path}), path: path}
	var pageBytes int64
	err := s.db.QueryRowContext(ctx, "PRAGMA page_size").Scan(&pageBytes)
	// SQLite notices missing pages, but fills up a part of one with zeros. A log may hold the rest.
	if err == nil && fileBytes(path)%pageBytes != 0 && fileBytes(path+"-wal")+fileBytes(path+"-journal") == 0 {
		err = fmt.Errorf("it ends within a page, so it was cut short: %w", ErrDamaged)
	}
	if err == nil {
		err = s.leaveWAL(ctx, uint32(volume.Type))
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// fileBytes is 0 for a file that is not there.
func fileBytes(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Close closes the history.
func (s *Store) Close() error { return cmp.Or(s.db.Close(), os.RemoveAll(s.temporary)) }
