package store

import (
	"context"
	"database/sql"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// Finish keeps a sweep's tuning and files, and makes p what is current, all
// or nothing.
func (s *Store) Finish(ctx context.Context, t tuning.Tuning, files []tuning.File, p Publication) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO tunings VALUES (?, ?)`, t.ID, asJSON(&t)); err != nil {
			return err
		}
		for _, file := range files {
			if _, err := tx.ExecContext(ctx, `INSERT INTO files VALUES (?, ?, ?)`, t.ID, file.Name, file.Content); err != nil {
				return err
			}
		}
		if err := publish(ctx, tx, p, true); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE sweeps SET status = ?, error = '', summary_json = ? WHERE id = ?`,
			Finished, asJSON(new(outcomes(t))), t.ID)
		return err
	})
}

func outcomes(t tuning.Tuning) []Outcome {
	all := []Outcome{}
	for _, r := range t.Results {
		outcome := Outcome{Layout: r.Layout, Standing: r.Standing, Oversubscribed: r.Oversubscribed, Held: t.Held}
		if verdict := r.Level(collectives.Strict).Verified; verdict != nil {
			outcome.Gain = verdict.Gain
		}
		all = append(all, outcome)
	}
	return all
}

// Tuning returns a finished sweep's tuning.
func (s *Store) Tuning(ctx context.Context, id string) (tuning.Tuning, error) {
	var t tuning.Tuning
	err := s.db.QueryRowContext(ctx, `SELECT tuning_json FROM tunings WHERE id = ?`, id).Scan(asJSON(&t))
	return t, s.explain(err)
}

// Files returns the files that were generated for a tuning.
func (s *Store) Files(ctx context.Context, id string) ([]tuning.File, error) {
	return list(ctx, s, func(f *tuning.File) []any { return []any{&f.Name, &f.Content} },
		`SELECT path, content FROM files WHERE tuning = ? ORDER BY path`, id)
}
