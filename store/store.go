// Package store keeps the history in SQLite. It is the source of truth:
// published files can be rebuilt from it. One host writes it, and jobs never
// open it.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mattn/go-sqlite3"
)

// migrations run in the order of their names. The database's user_version
// counts those that it has had, so a released one is never edited.
//
//go:embed migrations
var migrations embed.FS

// A Store is an open history.
type Store struct {
	db   *sql.DB
	path string
	// temporary is the folder of the copy that is read instead, if any.
	temporary string
}

// The errors that others wrap. Each says what to do.
var (
	ErrFull    = errors.New("free some space on its disk; nothing that was stored is lost")
	ErrDamaged = errors.New("restore it from a backup, or move it away")
)

func (s *Store) migrate(ctx context.Context) error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == len(names) {
		return s.explain(err)
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		// Read again under the lock: another process may have been quicker.
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if version > len(names) {
			return fmt.Errorf("it has format %d and this version reads up to %d: upgrade Switchpoint", version, len(names))
		}
		for _, name := range names[version:] {
			script, err := migrations.ReadFile(name)
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, string(script)); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(names)))
		return err
	})
}

// Check looks for damage in the database.
func (s *Store) Check(ctx context.Context) error {
	var result string
	if err := s.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&result); err != nil || result == "ok" {
		return s.explain(err)
	}
	return fmt.Errorf("history %s is damaged (%s): %w", s.path, result, ErrDamaged)
}

func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite has already rolled back after a full disk
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// explain says which file an error is about, and what to do.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	kind := kindOf(err)
	if s.temporary != "" && errors.Is(kind, errClosed) {
		kind = ErrFull // that is why a copy is read
	}
	if kind != nil {
		return fmt.Errorf("history %s: %w: %w", s.path, err, kind)
	}
	return fmt.Errorf("history %s: %w", s.path, err)
}

var errClosed = errors.New("check its permissions, or choose another --home")

// kindOf sorts SQLite's errors by their remedy, and is nil where none is known.
func kindOf(err error) error {
	switch cause, _ := errors.AsType[sqlite3.Error](err); cause.Code {
	case sqlite3.ErrFull, sqlite3.ErrIoErr:
		return ErrFull
	case sqlite3.ErrNotADB, sqlite3.ErrCorrupt:
		return ErrDamaged
	case sqlite3.ErrCantOpen, sqlite3.ErrReadonly:
		return errClosed
	}
	return nil
}

// each runs a query, scans each row into the fields of a new T, and uses it.
func each[T any](ctx context.Context, s *Store, use func(T) error, fields func(*T) []any, query string, args ...any) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return s.explain(err)
		}
		if err := use(item); err != nil {
			return err
		}
	}
	return s.explain(rows.Err())
}

// list returns all that each would use.
func list[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (items []T, err error) {
	err = each(ctx, s, func(item T) error { items = append(items, item); return nil }, fields, query, args...)
	return items, err
}

// A document is a value kept in a column as JSON.
type document[T any] struct{ value *T }

func asJSON[T any](value *T) document[T] { return document[T]{value} }

func (d document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d document[T]) Scan(column any) error {
	text, _ := column.(string) // the tables are STRICT
	return json.Unmarshal([]byte(text), d.value)
}
