package demand

import (
	"fmt"
	"math"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// Shares are parts of a partition's node-hours, from 0 to 1.
type Shares struct {
	// Share is what measurements speak for, and TunedShare the part of all that gets settings.
	Share      float64 `json:"share"`
	TunedShare float64 `json:"tuned_share"`
	Demand     Origin  `json:"demand"`
}

// Of returns the share in one state.
func (s Shares) Of(state tuning.State) float64 {
	switch state {
	case tuning.Tuned:
		return s.TunedShare
	case tuning.DefaultBest:
		return s.Share - s.TunedShare
	}
	return 1 - s.Share
}

func (s Shares) String() string {
	return fmt.Sprintf("%s tuned, %s measured with the default best, %s not measured",
		Percent(s.Of(tuning.Tuned)), Percent(s.Of(tuning.DefaultBest)), Percent(s.Of(tuning.NotMeasured)))
}

// Percent writes a share. It never rounds some to none, or most to all.
func Percent(share float64) string {
	const dust = 1e-9
	switch percent := math.Round(100 * share); {
	case percent == 0 && share > dust:
		return "<1%"
	case percent == 100 && share < 1-dust:
		return ">99%"
	default:
		return fmt.Sprintf("%d%%", int(percent))
	}
}

// A Coverage says how much of a partition's demand one library's tunings serve.
type Coverage struct {
	Partition string             `json:"partition"`
	Library   string             `json:"library"`
	Safety    collectives.Safety `json:"safety"`
	Shares
	NodeHours float64  `json:"node_hours"`
	Layouts   []Layout `json:"layouts"`
	// Shortfall is there if the partition or its jobs are larger than sweeps can serve.
	Shortfall *Shortfall `json:"shortfall,omitempty"`
	// Next, if it was worked out, is what the next sweep should measure.
	Next  *tuner.Forecast `json:"next,omitempty"`
	Notes []string        `json:"notes"`
}

// A Layout is what the jobs of one layout get.
type Layout struct {
	tuning.Demand
	Served bool `json:"served"`
	tuning.Answer
}

// Coverage lays an index over the demand. The index may be empty.
func (r Record) Coverage(index mpi.Index, c config.Config) Coverage {
	measured := ShapeOf(index)
	if r.Nodes == 0 {
		r.Nodes, r.Cores = measured.Nodes, measured.Cores
	}
	all := r.Weighed()
	coverage := Coverage{
		Partition: string(c.Partition), Library: index.Library.ID, Safety: collectives.Safety(c.Safety), Shares: Shares{Demand: r.Origin},
		NodeHours: total(all), Layouts: []Layout{}, Shortfall: r.Shortfall(c.Settings, measured.Nodes), Notes: []string{},
	}
	if file := index.Library.ChangedHere(); file != "" {
		index = mpi.Index{}
		coverage.Notes = append(coverage.Notes, fmt.Sprintf("Jobs get nothing, since %s has changed: run 'switchpoint sweep'.", file))
	}
	var served, tuned float64
	for _, d := range all {
		answer := index.Answer(d.Layout, coverage.Safety)
		coverage.Layouts = append(coverage.Layouts, Layout{d, answer.IsServed(), answer})
		if answer.IsServed() {
			served += d.NodeHours
		}
		if answer.State == tuning.Tuned {
			tuned += d.NodeHours
		}
	}
	if served > 0 {
		coverage.Share, coverage.TunedShare = served/coverage.NodeHours, tuned/coverage.NodeHours
	}
	if r.Guessed > 0 {
		coverage.Notes = append(coverage.Notes, fmt.Sprintf("For %s of the node-hours the accounting does not tell the ranks, "+
			"so one on each CPU is assumed. The task prolog would tell them.", Percent(r.Guessed)))
	}
	coverage.Notes = append(coverage.Notes, r.Notes(c.Settings, measured.Nodes)...)
	return coverage
}

// ShapeOf returns the least that a partition must have had for an index to be measured on it.
func ShapeOf(index mpi.Index) (shape cluster.Shape) {
	for _, entry := range index.Measured() {
		shape.Nodes, shape.Cores = max(shape.Nodes, entry.Layout().Nodes()), max(shape.Cores, entry.Layout().PPN)
	}
	return shape
}

// Notes returns what whoever sweeps should know: the faults, and any Shortfall.
func (r Record) Notes(s config.Settings, measured int) []string {
	notes := append([]string{}, r.Faults...)
	if shortfall := r.Shortfall(s, measured); shortfall != nil {
		notes = append(notes, shortfall.Text)
	}
	return notes
}
