package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// A Status is how far a sweep got.
type Status string

// The statuses. A sweep whose process was killed stays Running in the history.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
	Finished    Status = "finished"
	Imported    Status = "imported"
)

// A Sweep is one measuring run.
type Sweep struct {
	ID        string `json:"id"`
	Status    Status `json:"status"`
	Partition string `json:"partition"`
	// Library is empty until a job has found it. LibraryName is the configuration's.
	Library     string    `json:"library"`
	LibraryName string    `json:"library_name,omitempty"`
	Started     time.Time `json:"started"`
	// Seconds is the budget that it has used.
	Seconds   float64 `json:"seconds"`
	NodeHours float64 `json:"node_hours"`
	// Recheck says that it only verifies the current tuning again.
	Recheck bool      `json:"recheck"`
	Job     *Job      `json:"job,omitempty"`
	Error   string    `json:"error,omitempty"`
	Layouts []Outcome `json:"layouts"`
}

// Active reports whether the sweep was not yet seen to end.
func (s Sweep) Active() bool { return s.Status == Queued || s.Status == Running }

// InSlurm reports whether the sweep may be going on with nobody following it.
func (s Sweep) InSlurm() bool { return s.Active() && s.Job != nil && s.Job.Slurm }

// A Job is a process of its own that measures for a sweep.
type Job struct {
	// Slurm says that it was submitted, to that or any other scheduler.
	Slurm bool `json:"slurm"`
	// ID, State and Reason are the scheduler's.
	ID     int    `json:"id,omitempty"`
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Unattended jobs are the daemon's.
	Unattended bool `json:"unattended,omitempty"`
	// Settings and Files are digests of what the sweep rests on.
	Settings string `json:"settings,omitempty"`
	Files    string `json:"files,omitempty"`
}

// An Outcome sums up one layout of a finished sweep.
type Outcome struct {
	tuning.Layout
	Standing       tuning.Standing `json:"standing"`
	Oversubscribed bool            `json:"oversubscribed"`
	Held           tuning.Hold     `json:"held,omitempty"`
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

// NewSweep returns a sweep that starts now.
func NewSweep(partition string, status Status) Sweep {
	now := time.Now().UTC().Truncate(time.Second)
	return Sweep{ID: tuning.NewID(now), Status: status, Partition: partition, Started: now}
}

// Begin records a sweep, or starts its record afresh without its launches. Setup
// is what it takes to resume it.
func (s *Store) Begin(ctx context.Context, sweep Sweep, library mpi.Description, nodes []Node, setup json.RawMessage) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return addSweep(ctx, tx, sweep, library, nodes, setup) })
}

func addSweep(ctx context.Context, tx *sql.Tx, sweep Sweep, library mpi.Description, nodes []Node, setup json.RawMessage) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO libraries VALUES (?, ?)
		ON CONFLICT DO UPDATE SET description_json = excluded.description_json`, library.ID, asJSON(&library)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM launches WHERE sweep = ?`, sweep.ID); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO sweeps (id, partition, library, status, started, setup_json, hardware_json, library_name, recheck, job_json)
		VALUES (?1, ?2, ?3, ?4, ?5 ->> '$', ?6, ?7, ?8, ?9, ?10)
		ON CONFLICT DO UPDATE SET library = ?3, status = ?4, setup_json = ?6, hardware_json = ?7, recheck = ?9, job_json = ?10, seconds = 0`,
		sweep.ID, sweep.Partition, library.ID, sweep.Status, asJSON(&sweep.Started), string(setup), asJSON(&nodes),
		sweep.LibraryName, sweep.Recheck, asJSON(&sweep.Job))
	return err
}

// SetJob records how a sweep's job stands.
func (s *Store) SetJob(ctx context.Context, id string, job Job) error {
	_, err := s.db.ExecContext(ctx, `UPDATE sweeps SET job_json = ? WHERE id = ?`, asJSON(&job), id)
	return s.explain(err)
}

// Library returns the description of a sweep's library.
func (s *Store) Library(ctx context.Context, id string) (library mpi.Description, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT description_json FROM libraries WHERE id = ?`, id).Scan(asJSON(&library))
	return library, s.explain(err)
}

// Nodes returns the hardware that a sweep found.
func (s *Store) Nodes(ctx context.Context, id string) (nodes []Node, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT hardware_json FROM sweeps WHERE id = ?`, id).Scan(asJSON(&nodes))
	return nodes, s.explain(err)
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
	LibraryName            *string
	// Complete sweeps have finished, and are no rechecks.
	Complete, Active bool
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
		return []any{&w.ID, &w.Status, &w.Partition, &w.Library, &w.LibraryName, asJSON(&w.Started), &w.Seconds, &w.NodeHours,
			&w.Recheck, asJSON(&w.Job), &w.Error, asJSON(&w.Layouts)}
	}, `SELECT id, status, partition, library, library_name, json_quote(started), seconds, seconds * json_array_length(hardware_json) / 3600,
			recheck, job_json, error, summary_json FROM sweeps
		WHERE ?1 IN ('', partition) AND ?2 IN ('', library) AND ?4 IN ('', id) AND ?5 IN (0, 1 + (status = ?6))
			AND (?7 IS NULL OR ?7 = library_name) AND NOT (?8 AND (recheck OR status != ?9)) AND (NOT ?10 OR status IN (?11, ?12))
		ORDER BY rowid DESC LIMIT iif(?3 > 0, ?3, -1)`,
		filter.Partition, filter.Library, filter.Limit, filter.ID, filter.Origin, Imported,
		filter.LibraryName, filter.Complete, Finished, filter.Active, Queued, Running)
}

// Newest returns a filter's newest sweep, or the zero Sweep.
func (s *Store) Newest(ctx context.Context, filter Filter) (Sweep, error) {
	filter.Limit = 1
	sweeps, err := s.Sweeps(ctx, filter)
	if len(sweeps) == 0 {
		return Sweep{}, err
	}
	return sweeps[0], err
}
