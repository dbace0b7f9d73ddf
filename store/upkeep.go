package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Backup writes a consistent copy to a file that is empty or does not exist,
// even while a sweep is being stored.
func (s *Store) Backup(ctx context.Context, path string) error {
	_, err := s.db.ExecContext(ctx, `VACUUM INTO ?`, path)
	if errors.Is(kindOf(err), ErrFull) {
		return fmt.Errorf("%w: free some space where the copy goes, or choose another disk", err)
	}
	return s.explain(err)
}

// DropSamples removes the launches of sweeps that finished or failed and began
// before a time, and says how many there were. Their tunings stay.
func (s *Store) DropSamples(ctx context.Context, before time.Time) (dropped int64, err error) {
	err = s.inBatches(ctx, func(launches int) (bool, error) {
		result, err := s.db.ExecContext(ctx, `DELETE FROM launches WHERE id IN (SELECT id FROM launches WHERE sweep IN
			(SELECT id FROM sweeps WHERE status IN (?, ?) AND unixepoch(started) < ?) LIMIT ?)`, Finished, Failed, before.Unix(), launches)
		if err != nil {
			return false, s.explain(err)
		}
		count, err := result.RowsAffected()
		dropped += count
		return count > 0, err
	})
	return dropped, err
}

// Unused returns the finished sweeps whose tunings have been neither current nor
// staged since a time. Only their id, partition and library are filled in.
func (s *Store) Unused(ctx context.Context, since time.Time) ([]Sweep, error) {
	return list(ctx, s, func(w *Sweep) []any { return []any{&w.ID, &w.Partition, &w.Library} },
		`WITH kept (document) AS (SELECT index_json FROM publications UNION ALL SELECT staged_json FROM publications
			UNION ALL SELECT index_json FROM retired WHERE until >= ?1)
		SELECT id, partition, library FROM sweeps WHERE status = ?2 AND unixepoch(started) < ?1
			AND id NOT IN (SELECT value ->> 'tuning' FROM kept, json_each(document, '$.entries') WHERE type = 'object')`, since.Unix(), Finished)
}

// Ping checks that the history can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Newest(ctx, Filter{})
	return err
}
