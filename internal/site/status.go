package site

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Serving is what jobs get for one partition and library.
type Serving struct {
	Partition string    `json:"partition"`
	Library   string    `json:"library"`
	Name      string    `json:"library_name,omitempty"`
	Tunings   []string  `json:"tunings"`
	Verified  time.Time `json:"verified,omitzero"`
	Pinned    bool      `json:"pinned"`
	// Staged is the tuning that promoting would serve.
	Staged string `json:"staged,omitempty"`
	// Interrupted is set by a command that met a change which jobs never got.
	Interrupted Interruption `json:"interrupted,omitempty"`
}

// An Interruption says what became of a change that was stored but never served.
type Interruption string

// The ends of an interrupted change.
const (
	Finished Interruption = "finished"
	Undone   Interruption = "undone"
)

func servingOf(p store.Publication) Serving {
	s := Serving{Partition: p.Partition, Library: p.Library.ID, Name: p.Name, Tunings: p.Tunings(), Verified: p.Verified, Pinned: p.Pinned}
	if p.Staged != nil {
		s.Staged = slices.Max(append(p.Staged.Tunings(), ""))
	}
	return s
}

// Label returns what people call the library.
func (s Serving) Label() string { return cmp.Or(s.Name, s.Library) }

// Served names the tunings that jobs get.
func (s Serving) Served() string {
	if count := len(s.Tunings); count > 2 {
		return fmt.Sprintf("%s and %d other tunings", s.Tunings[count-1], count-1)
	}
	return cmp.Or(strings.Join(s.Tunings, " and "), "the default")
}

// A State says whether a library has a tuning to rely on.
type State string

// The states.
const (
	Current State = "current"
	Stale   State = "stale"
	Untuned State = "untuned"
)

// A Status is how one partition and library stand.
type Status struct {
	Serving
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Coverage is at the configured safety level, of the demand that was last learned.
	Coverage demand.Shares `json:"coverage"`
	// LastSweep is known only to those who can open the history.
	LastSweep *store.Sweep `json:"last_sweep,omitempty"`
}

// Statuses returns those of everything that is configured or published, or of
// one partition. The publisher may lack a history.
func (pub Publisher) Statuses(ctx context.Context, c config.Config, only config.Name) ([]Status, error) {
	published, err := pub.Published.Partitions()
	if err != nil {
		return nil, err
	}
	partitions := slices.Collect(maps.Keys(c.Partitions))
	for _, name := range published {
		// No schedule keeps an application's tuning fresh.
		if tuning.NodesOf(name) == name || tuning.IsForCalls(name) {
			partitions = append(partitions, config.Name(tuning.NodesOf(name)))
		}
	}
	if slices.Sort(partitions); only != "" || len(partitions) == 0 {
		partitions = []config.Name{cmp.Or(only, c.Partition)}
	}
	var all []Status
	for _, partition := range slices.Compact(partitions) {
		names := []string{string(partition)}
		if perCall := tuning.ForCalls(names[0]); c.For(partition).PerCall || slices.Contains(published, perCall) {
			names = append(names, perCall)
		}
		for _, name := range names {
			statuses, err := pub.statusesOf(ctx, c.For(partition), name)
			if err != nil {
				return nil, err
			}
			all = append(all, statuses...)
		}
	}
	return all, nil
}

func (pub Publisher) statusesOf(ctx context.Context, c config.Config, partition string) ([]Status, error) {
	latest, err := publish.Latest(pub.Published, partition)
	if err != nil {
		return nil, err
	}
	// A library that was taken out of the configuration is nobody's worry.
	if len(c.Libraries) > 0 {
		latest = slices.DeleteFunc(latest, func(index mpi.Index) bool { return !slices.Contains(c.LibraryNames(), index.Name) })
	}
	for _, name := range c.LibraryNames() {
		if !slices.ContainsFunc(latest, func(index mpi.Index) bool { return name == "" || index.Name == name }) {
			latest = append(latest, mpi.Index{Partition: partition, Name: name})
		}
	}
	var statuses []Status
	known := demand.Load(pub.Published, string(c.Partition))
	for _, index := range latest {
		status := Status{Serving: servingOf(store.Publication{Index: index}), Coverage: known.Coverage(index, c).Shares}
		status.State, status.Reason = stateOf(index, c.Settings)
		if pub.History != nil {
			if err := pub.addHistory(ctx, &status); err != nil {
				return nil, err
			}
		}
		statuses = append(statuses, status)
	}
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Compare(a.Label(), b.Label()) })
	return statuses, nil
}

func stateOf(index mpi.Index, settings config.Settings) (State, string) {
	switch {
	case len(index.Entries) == 0:
		return Untuned, ""
	case index.Faulted:
		return Stale, "it failed the last sweep's verification"
	case index.Verified.Before(settings.StaleAfterDays.DaysAgo()):
		return Stale, fmt.Sprintf("no sweep has verified it for over %d days", settings.StaleAfterDays)
	}
	if file := index.Library.ChangedHere(); file != "" {
		return Stale, file + " has changed"
	}
	for _, entry := range index.Entries {
		for _, level := range entry.Levels {
			if i := slices.IndexFunc(level.Algorithms, collectives.Denials(settings.Deny).Deny); i >= 0 {
				return Stale, fmt.Sprintf("it uses %s, which is denied", level.Algorithms[i])
			}
		}
	}
	return Current, ""
}

func (pub Publisher) addHistory(ctx context.Context, status *Status) error {
	last, err := pub.Home.Sweeps(ctx, pub.History, store.Filter{Partition: status.Partition, LibraryName: &status.Name, Origin: store.OnlyMeasured, Limit: 1})
	if len(last) > 0 {
		status.LastSweep = &last[0]
	}
	if err != nil || status.Library == "" {
		return err
	}
	found, err := pub.History.Publications(ctx, store.Filter{Partition: status.Partition, Library: status.Library})
	if len(found) > 0 {
		status.Staged = servingOf(found[0]).Staged
	}
	return err
}
