package store

import (
	"context"
	"database/sql"

	"switchpoint/bench"
	"switchpoint/internal/tuning"
)

// A Launch is one run of the benchmark within a sweep.
type Launch struct {
	bench.Launch
	// Request is a hash of what was asked for.
	Request string
	Phase   string
	Layout  tuning.Layout
	Choices tuning.Choices
}

// AddLaunch keeps a launch with all its samples.
func (s *Store) AddLaunch(ctx context.Context, sweep string, l Launch) error {
	placed, memory := splitRanks(l.Ranks)
	return s.transact(ctx, func(tx *sql.Tx) error {
		placement, err := addPlacement(ctx, tx, sweep, placed)
		if err != nil {
			return err
		}
		var id int64
		if err := tx.QueryRowContext(ctx, `INSERT INTO launches VALUES (NULL, ?, ?, ?, ?, ?, ?, 'null', ?, ?, ?, ?, ?, ?) RETURNING id`,
			sweep, l.Request, l.Phase, l.Layout.Ranks, l.Layout.PPN, asJSON(&l.Choices),
			l.Failure, l.Messages, l.Duration, l.Overhead, placement, gzipped(&memory)).Scan(&id); err != nil {
			return err
		}
		if err := addSamples(ctx, tx, sweep, id, l.Samples); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE sweeps SET seconds = seconds + ? WHERE id = ?`, l.Duration.Seconds(), sweep)
		return err
	})
}

// Launches returns a sweep's launches in the order they were made. The time
// slices and limits of their trials are not kept.
func (s *Store) Launches(ctx context.Context, sweep string) ([]Launch, error) {
	type stored struct {
		Launch
		id        int64
		placement sql.NullString
		memory    []int64
	}
	rows, err := list(ctx, s, func(l *stored) []any {
		return []any{&l.id, &l.Request, &l.Phase, &l.Layout.Ranks, &l.Layout.PPN, asJSON(&l.Choices), asJSON(&l.Ranks),
			&l.Failure, &l.Messages, &l.Duration, &l.Overhead, &l.placement, gzipped(&l.memory)}
	}, `SELECT id, request, phase, ranks, ppn, choices_json, ranks_json, failure, messages, duration_ns, overhead_ns,
		placement, memory_json_gz FROM launches WHERE sweep = ? ORDER BY id`, sweep)
	if err != nil {
		return nil, err
	}
	placements, err := s.placements(ctx, sweep)
	if err != nil {
		return nil, err
	}
	launches := make([]Launch, len(rows))
	for i, row := range rows {
		if row.placement.Valid {
			if row.Ranks, err = joinRanks(placements[row.placement.String], row.memory); err != nil {
				return nil, s.explain(err)
			}
		}
		if row.Samples, err = s.samples(ctx, row.id); err != nil {
			return nil, err
		}
		launches[i] = row.Launch
	}
	return launches, nil
}
