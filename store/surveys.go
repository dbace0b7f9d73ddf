package store

import (
	"context"

	"switchpoint/internal/tuning/node"
)

// AddSurvey keeps a survey of a node, unless the history has it already.
func (s *Store) AddSurvey(ctx context.Context, survey node.Survey) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO surveys VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, survey.ID, survey.Partition, survey.Created.UnixNano(), asJSON(&survey))
	return s.explain(err)
}

// Survey returns a partition's newest, or nil.
func (s *Store) Survey(ctx context.Context, partition string) (*node.Survey, error) {
	found, err := list(ctx, s, func(survey *node.Survey) []any { return []any{asJSON(survey)} },
		`SELECT survey_json FROM surveys WHERE partition = ? ORDER BY created DESC LIMIT 1`, partition)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}
