package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"switchpoint/internal/mpi"
	"switchpoint/internal/stats"
	"switchpoint/internal/tuning"
)

// A Status is how far a sweep got.
type Status string

// The statuses. A sweep whose process was killed stays Running in the history.
const (
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
	Finished    Status = "finished"
	Imported    Status = "imported"
)

// A Sweep is one measuring run.
type Sweep struct {
	ID        string    `json:"id"`
	Status    Status    `json:"status"`
	Partition string    `json:"partition"`
	Library   string    `json:"library"`
	Started   time.Time `json:"started"`
	// Seconds is the budget that it has used.
	Seconds float64   `json:"seconds"`
	Error   string    `json:"error,omitempty"`
	Layouts []Outcome `json:"layouts"`
}

// An Outcome sums up one layout of a finished sweep.
type Outcome struct {
	tuning.Layout
	Standing       tuning.Standing `json:"standing"`
	Oversubscribed bool            `json:"oversubscribed"`
	// Gain is the strict level's, and nil if the default was best.
	Gain *stats.Gain `json:"gain"`
}

// A Node is the hardware that a sweep found on one host.
type Node struct {
	Host        string `json:"host"`
	Processor   string `json:"processor"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes"`
}

// NewSweep returns a sweep that starts now, with an id that sorts by time.
func NewSweep(partition string, status Status) Sweep {
	now := time.Now().UTC().Truncate(time.Second)
	return Sweep{ID: now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4]), Status: status, Partition: partition, Started: now}
}

// Begin records a sweep. Setup is what it takes to resume it.
func (s *Store) Begin(ctx context.Context, sweep Sweep, library mpi.Description, nodes []Node, setup json.RawMessage) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return addSweep(ctx, tx, sweep, library, nodes, setup) })
}

func addSweep(ctx context.Context, tx *sql.Tx, sweep Sweep, library mpi.Description, nodes []Node, setup json.RawMessage) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO libraries VALUES (?, ?)
		ON CONFLICT DO UPDATE SET description_json = excluded.description_json`, library.ID, asJSON(&library)); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO sweeps (id, partition, library, status, started, setup_json, hardware_json)
		VALUES (?, ?, ?, ?, json_extract(?, '$'), ?, ?)`,
		sweep.ID, sweep.Partition, library.ID, sweep.Status, asJSON(&sweep.Started), string(setup), asJSON(&nodes))
	return err
}

// SetStatus changes the status of a sweep that has not finished.
func (s *Store) SetStatus(ctx context.Context, id string, status Status, cause string) error {
	_, err := s.db.ExecContext(ctx, `UPDATE sweeps SET status = ?, error = ? WHERE id = ? AND status != ?`, status, cause, id, Finished)
	return s.explain(err)
}

// Setup returns what Begin was given for a sweep.
func (s *Store) Setup(ctx context.Context, id string) (json.RawMessage, error) {
	var setup []byte
	err := s.db.QueryRowContext(ctx, `SELECT setup_json FROM sweeps WHERE id = ?`, id).Scan(&setup)
	return setup, s.explain(err)
}

// A Filter picks sweeps. Its zero fields pick all.
type Filter struct {
	ID, Partition, Library string
	Origin                 Origin
	Limit                  int
}

// An Origin tells measured sweeps from imported ones.
type Origin int

// The origins that a filter can ask for.
const (
	OnlyMeasured Origin = iota + 1
	OnlyImported
)

// Sweeps returns sweeps, newest first.
func (s *Store) Sweeps(ctx context.Context, filter Filter) ([]Sweep, error) {
	return list(ctx, s, func(w *Sweep) []any {
		return []any{&w.ID, &w.Status, &w.Partition, &w.Library, asJSON(&w.Started), &w.Seconds, &w.Error, asJSON(&w.Layouts)}
	}, `SELECT id, status, partition, library, json_quote(started), seconds, error, summary_json FROM sweeps
		WHERE ?1 IN ('', partition) AND ?2 IN ('', library) AND ?4 IN ('', id) AND ?5 IN (0, 1 + (status = ?6))
		ORDER BY rowid DESC LIMIT iif(?3 > 0, ?3, -1)`,
		filter.Partition, filter.Library, filter.Limit, filter.ID, filter.Origin, Imported)
}
