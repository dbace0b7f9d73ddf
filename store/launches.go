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
	return s.transact(ctx, func(tx *sql.Tx) error {
		var id int64
		if err := tx.QueryRowContext(ctx, `INSERT INTO launches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			sweep, l.Request, l.Phase, l.Layout.Ranks, l.Layout.PPN, asJSON(&l.Choices), asJSON(&l.Ranks),
			l.Failure, l.Messages, l.Duration, l.Overhead).Scan(&id); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for i, m := range l.Samples {
			if _, err := insert.ExecContext(ctx, id, i, m.Task, m.Op, m.Bytes, m.Candidate.Algorithm, m.Candidate.SegmentBytes,
				m.Candidate.Fanout, m.Peer, m.Quirks, m.Wrong, m.Value, m.Calls, m.TripBefore, m.TripAfter, m.Wall, m.NearLimit); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE sweeps SET seconds = seconds + ? WHERE id = ?`, l.Duration.Seconds(), sweep)
		return err
	})
}

// Launches returns a sweep's launches in the order they were made. The time
// slices and limits of their trials are not kept.
func (s *Store) Launches(ctx context.Context, sweep string) ([]Launch, error) {
	type numbered struct {
		id int64
		Launch
	}
	rows, err := list(ctx, s, func(l *numbered) []any {
		return []any{&l.id, &l.Request, &l.Phase, &l.Layout.Ranks, &l.Layout.PPN, asJSON(&l.Choices), asJSON(&l.Ranks),
			&l.Failure, &l.Messages, &l.Duration, &l.Overhead}
	}, `SELECT id, request, phase, ranks, ppn, choices_json, ranks_json, failure, messages, duration_ns, overhead_ns
		FROM launches WHERE sweep = ? ORDER BY id`, sweep)
	if err != nil {
		return nil, err
	}
	launches := make([]Launch, len(rows))
	for i, row := range rows {
		launches[i] = row.Launch
		launches[i].Samples, err = list(ctx, s, func(m *bench.Sample) []any {
			return []any{&m.Task, &m.Op, &m.Bytes, &m.Candidate.Algorithm, &m.Candidate.SegmentBytes, &m.Candidate.Fanout,
				&m.Peer, &m.Quirks, &m.Wrong, &m.Value, &m.Calls, &m.TripBefore, &m.TripAfter, &m.Wall, &m.NearLimit}
		}, `SELECT task, operation, bytes, algorithm, segment_bytes, fanout, peer, quirks, wrong, value, calls,
			trip_before_ns, trip_after_ns, wall_ns, near_limit_ns FROM samples WHERE launch = ? ORDER BY position`, row.id)
		if err != nil {
			return nil, err
		}
	}
	return launches, nil
}
