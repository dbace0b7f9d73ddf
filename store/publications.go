package store

import (
	"context"
	"database/sql"
	"errors"

	"switchpoint/internal/mpi"
)

// A Publication is what is current for a partition and library, and what waits.
type Publication struct {
	mpi.Index
	// Staged is nil unless a sweep's result waits to be promoted.
	Staged *mpi.Index
}

// Publications returns those of the partitions and libraries of a filter.
func (s *Store) Publications(ctx context.Context, filter Filter) ([]Publication, error) {
	return list(ctx, s, func(p *Publication) []any { return []any{asJSON(&p.Index), asJSON(&p.Staged)} },
		`SELECT index_json, staged_json FROM publications WHERE ?1 IN ('', partition) AND ?2 IN ('', library)
		ORDER BY partition, library`, filter.Partition, filter.Library)
}

// Publish makes a publication current, such that RollBack undoes it.
func (s *Store) Publish(ctx context.Context, p Publication) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return publish(ctx, tx, p, true) })
}

func publish(ctx context.Context, tx *sql.Tx, p Publication, restorable bool) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO retired SELECT NULL, partition, library, unixepoch(), ?, index_json FROM publications
		WHERE partition = ? AND library = ? AND index_json -> 'entries' != ? -> 'entries'`,
		restorable, p.Partition, p.Library.ID, asJSON(&p.Index)); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `REPLACE INTO publications (partition, library, index_json, staged_json) VALUES (?, ?, ?, ?)`,
		p.Partition, p.Library.ID, asJSON(&p.Index), asJSON(&p.Staged))
	return err
}

// RollBack publishes p with the entries that were current before its own. Before
// the first there were none.
func (s *Store) RollBack(ctx context.Context, p Publication) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var earlier mpi.Index
		if err := tx.QueryRowContext(ctx, `UPDATE retired SET restorable = 0
			WHERE id = (SELECT max(id) FROM retired WHERE partition = ? AND library = ? AND restorable) RETURNING index_json`,
			p.Partition, p.Library.ID).Scan(asJSON(&earlier)); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		p.Entries = earlier.Entries
		return publish(ctx, tx, p, false)
	})
}

// RolledBack returns the index that the last change of a library's entries took
// back, if that change was a rollback.
func (s *Store) RolledBack(ctx context.Context, partition, library string) (undone mpi.Index, found bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT index_json, NOT restorable FROM retired WHERE partition = ? AND library = ?
		ORDER BY id DESC LIMIT 1`, partition, library).Scan(asJSON(&undone), &found)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return undone, found, s.explain(err)
}
