package store

import (
	"context"

	"switchpoint/internal/tuning"
)

// AddComparison keeps a comparison, unless the history has it already.
func (s *Store) AddComparison(ctx context.Context, c tuning.Comparison) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO comparisons VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, c.ID, c.Partition, c.Library, asJSON(&c))
	return s.explain(err)
}

// Comparisons returns those of a filter's partition and library, newest first.
func (s *Store) Comparisons(ctx context.Context, filter Filter) ([]tuning.Comparison, error) {
	return list(ctx, s, func(c *tuning.Comparison) []any { return []any{asJSON(c)} },
		`SELECT comparison_json FROM comparisons WHERE ?1 IN ('', partition) AND ?2 IN ('', library)
		ORDER BY substr(id, 1, 15) DESC, rowid DESC LIMIT iif(?3 > 0, ?3, -1)`, filter.Partition, filter.Library, filter.Limit)
}
