package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// A Source gives measurements to add, and then says what they were: their
// library, and a digest that tells them from all others.
type Source func(add func(tuning.Measurement) error) (library mpi.Description, digest string, err error)

// errRepeated rolls back an import that the history already has.
var errRepeated = errors.New("already imported")

// Import stores a source's measurements as a sweep, all or nothing. If the
// partition already has the same, it returns that sweep's id instead.
func (s *Store) Import(ctx context.Context, sweep Sweep, paths []string, source Source) (id string, err error) {
	var sourceErr error
	err = s.transact(ctx, func(tx *sql.Tx) error {
		rows := &batch{tx: tx}
		if err := tx.QueryRowContext(ctx, `INSERT INTO imports (sweep, sources_json) VALUES (?, ?) RETURNING id`,
			sweep.ID, asJSON(&paths)).Scan(&rows.id); err != nil {
			return err
		}
		var storeErr error
		library, digest, err := source(func(m tuning.Measurement) error {
			storeErr = rows.add(ctx, m)
			return storeErr
		})
		if err != nil && storeErr == nil {
			sourceErr = err
		}
		if err != nil {
			return err
		}
		switch err := tx.QueryRowContext(ctx, `SELECT sweep FROM imports JOIN sweeps ON sweeps.id = sweep WHERE digest = ? AND partition = ?`,
			digest, sweep.Partition).Scan(&id); {
		case err == nil:
			return errRepeated
		case !errors.Is(err, sql.ErrNoRows):
			return err
		}
		id = sweep.ID
		_, err = tx.ExecContext(ctx, `UPDATE imports SET digest = ? WHERE id = ?`, digest, rows.id)
		return errors.Join(err, rows.flush(ctx), addSweep(ctx, tx, sweep, library, nil, []byte("{}")))
	})
	if errors.Is(err, errRepeated) || sourceErr != nil {
		return id, sourceErr
	}
	return id, err
}

// A batch inserts many measurements with one statement, which halves the time.
type batch struct {
	tx       *sql.Tx
	full     *sql.Stmt
	id       int64
	position int64
	values   []any
}

const batchRows, rowValues = 64, 11

func insertRows(rows int) string {
	return "INSERT INTO measurements VALUES " + strings.TrimSuffix(strings.Repeat("(?,?,?,?,?,?,?,?,?,?,?),", rows), ",")
}

func (b *batch) add(ctx context.Context, m tuning.Measurement) (err error) {
	b.position++
	b.values = append(b.values, b.id, b.position, string(m.Op), m.Algorithm,
		int64(m.Ranks), int64(m.Nodes), int64(m.Bytes), int64(m.Samples), m.P25, m.Median, m.P75)
	if len(b.values) < batchRows*rowValues {
		return nil
	}
	if b.full == nil {
		// The transaction closes it.
		if b.full, err = b.tx.PrepareContext(ctx, insertRows(batchRows)); err != nil {
			return err
		}
	}
	// The driver hands each statement that can be cancelled to another thread.
	// An interrupt still ends the import, through its transaction.
	_, err = b.full.ExecContext(context.WithoutCancel(ctx), b.values...)
	b.values = b.values[:0]
	return err
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.values) == 0 {
		return nil
	}
	_, err := b.tx.ExecContext(ctx, insertRows(len(b.values)/rowValues), b.values...)
	return err
}

// Measurements gives an imported sweep's measurements to use, in their order:
// those of one operation, or all for "".
func (s *Store) Measurements(ctx context.Context, sweep string, op collectives.Op, use func(tuning.Measurement) error) error {
	return each(ctx, s, use, func(m *tuning.Measurement) []any {
		return []any{&m.Op, &m.Algorithm, &m.Ranks, &m.Nodes, &m.Bytes, &m.Samples, &m.P25, &m.Median, &m.P75}
	}, `SELECT operation, algorithm, ranks, nodes, bytes, samples, p25_us, median_us, p75_us FROM measurements
		WHERE import = (SELECT id FROM imports WHERE sweep = ?1) AND ?2 IN ('', operation) ORDER BY position`, sweep, op)
}
