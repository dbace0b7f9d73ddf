package store

import (
	"context"
	"database/sql"
	"slices"

	"switchpoint/bench"
)

const trialColumns = "task, operation, bytes, algorithm, segment_bytes, fanout, peer, quirks, near_limit_ns"

// trialFields are those of trialColumns.
func trialFields(t *bench.Trial) []any {
	return []any{&t.Task, &t.Op, &t.Bytes, &t.Candidate.Algorithm, &t.Candidate.SegmentBytes, &t.Candidate.Fanout,
		&t.Peer, &t.Quirks, &t.NearLimit}
}

// addSamples keeps what each trial gave, and the trial itself if it is new to the sweep.
func addSamples(ctx context.Context, tx *sql.Tx, sweep string, launch int64, samples []bench.Sample) error {
	numbers, err := trialNumbers(ctx, tx, sweep)
	if err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for i, m := range samples {
		m.Slice, m.Limit = 0, 0
		number, known := numbers[m.Trial]
		if !known {
			number = len(numbers)
			numbers[m.Trial] = number
			if _, err := tx.ExecContext(ctx, `INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				slices.Concat([]any{sweep, number}, trialFields(&m.Trial))...); err != nil {
				return err
			}
		}
		if _, err := insert.ExecContext(ctx, launch, i, number, m.Wrong, m.Value, m.Calls, m.TripBefore, m.TripAfter, m.Wall); err != nil {
			return err
		}
	}
	return nil
}

func trialNumbers(ctx context.Context, tx *sql.Tx, sweep string) (map[bench.Trial]int, error) {
	rows, err := tx.QueryContext(ctx, `SELECT `+trialColumns+`, number FROM trials WHERE sweep = ?`, sweep)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	numbers := map[bench.Trial]int{}
	for rows.Next() {
		var trial bench.Trial
		var number int
		if err := rows.Scan(append(trialFields(&trial), &number)...); err != nil {
			return nil, err
		}
		numbers[trial] = number
	}
	return numbers, rows.Err()
}

func (s *Store) samples(ctx context.Context, launch int64) ([]bench.Sample, error) {
	return list(ctx, s, func(m *bench.Sample) []any {
		return append(trialFields(&m.Trial), &m.Wrong, &m.Value, &m.Calls, &m.TripBefore, &m.TripAfter, &m.Wall)
	}, `SELECT `+trialColumns+`, wrong, value, calls, trip_before_ns, trip_after_ns, wall_ns
		FROM samples WHERE launch = ? ORDER BY position`, launch)
}
