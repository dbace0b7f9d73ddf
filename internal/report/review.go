// Package report gathers what a report says. Each figure keeps its evidence,
// because a gain that was selected on runs higher than one that was verified.
package report

import (
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// Format is the version of a Report's JSON.
const Format = 1

// Evidence says how far a figure can be trusted.
type Evidence string

// The kinds of evidence.
const (
	Verified   Evidence = "verified"    // in fresh launches, on sizes that selection did not use
	SelectedOn Evidence = "selected_on" // the very times that the choice was made on
	Predicted  Evidence = "predicted"
)

// A Report is about one sweep, or about what is current for a library.
type Report struct {
	Format    int                `json:"format"`
	Partition string             `json:"partition"`
	Library   string             `json:"library"`
	Safety    collectives.Safety `json:"safety"`
	// JobsSafety is the level that jobs get unless they ask for another.
	JobsSafety collectives.Safety `json:"jobs_safety"`
	// Evidence is that of the layouts' gains and cells.
	Evidence Evidence `json:"evidence"`
	Sweeps   []Sweep  `json:"sweeps"`
	Layouts  []Layout `json:"layouts"`
	// Coverage is that of what is current, so a report on one sweep has none.
	Coverage *demand.Coverage `json:"coverage,omitempty"`
	// Warnings say what has got worse.
	Warnings    []string            `json:"warnings"`
	Messages    []Messages          `json:"imported_messages,omitempty"`
	Comparisons []tuning.Comparison `json:"comparisons"`
	// Profiles are the newest of each application.
	Profiles []profile.Profile `json:"profiles"`
	// Node is the newest survey of one of the partition's.
	Node *node.Survey `json:"node,omitempty"`
	// Nights are oldest first.
	Nights []Night `json:"nights"`
}

// A Sweep is where some layouts' figures came from.
type Sweep struct {
	ID      string      `json:"id"`
	Created time.Time   `json:"created"`
	Cost    tuning.Cost `json:"cost,omitzero"`
}

// A Layout is one layout's figures.
type Layout struct {
	tuning.Result
	Tuning string `json:"tuning"`
	// Current says that jobs get it.
	Current bool `json:"current"`
	// Held says why it was staged, if it was.
	Held tuning.Hold `json:"held,omitempty"`
	Summary
	ModelErrors []ModelError `json:"model_errors"`
	// Variables are empty unless the tuning's files are published.
	Variables []tuning.Variable `json:"variables"`
}

// Choices returns what a level changes.
func (l Layout) Choices(safety collectives.Safety) tuning.Choices { return l.Level(safety).Choices }

// Messages are imported times of single messages, with their model.
type Messages struct {
	tuning.Layout
	Name    string          `json:"name"`
	Points  []model.Point   `json:"points"`
	Hockney model.Piecewise `json:"hockney"`
}

// A Night is a finished or failed sweep of the report's partition and library.
type Night struct {
	ID      string          `json:"id"`
	Started time.Time       `json:"started"`
	Failed  bool            `json:"failed"`
	Cause   string          `json:"cause,omitempty"`
	Layouts []store.Outcome `json:"layouts"`
}
