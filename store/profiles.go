package store

import (
	"context"

	"switchpoint/internal/tuning/profile"
)

// AddProfile keeps a profile, unless the history has it already.
func (s *Store) AddProfile(ctx context.Context, p profile.Profile) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO profiles VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, p.ID, p.Name, p.Partition, p.Created.UnixNano(), asJSON(&p))
	return s.explain(err)
}

// Profiles returns an application's of a filter's partition and id, newest first.
func (s *Store) Profiles(ctx context.Context, name string, filter Filter) ([]profile.Profile, error) {
	return list(ctx, s, func(p *profile.Profile) []any { return []any{asJSON(p)} },
		`SELECT profile_json FROM profiles WHERE name = ?1 AND ?2 IN ('', partition) AND ?3 IN ('', id)
		ORDER BY created DESC LIMIT iif(?4 > 0, ?4, -1)`, name, filter.Partition, filter.ID, filter.Limit)
}

// An Application is the profiles of one name on one partition.
type Application struct {
	Name      string `json:"name"`
	Partition string `json:"partition"`
	Profiles  int    `json:"profiles"`
	Newest    string `json:"newest"`
}

// Applications returns those of a partition, or of all for "", the last profiled first.
func (s *Store) Applications(ctx context.Context, partition string) ([]Application, error) {
	// Beside a max, SQLite takes the other columns from that row.
	return list(ctx, s, func(a *Application) []any { return []any{&a.Name, &a.Partition, &a.Profiles, &a.Newest, new(int64)} },
		`SELECT name, partition, count(*), id, max(created) AS last FROM profiles WHERE ?1 IN ('', partition) GROUP BY name, partition ORDER BY last DESC`, partition)
}
