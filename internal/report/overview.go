package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

const mostImports, mostRecent = 20, 200

// An Overview is how all partitions stand at the safety level that jobs get.
type Overview struct {
	Safety collectives.Safety
	// Standings have the most pressing first.
	Standings []Standing
	Imports   []store.Sweep
}

// A Standing is how one partition and library stand, and have fared.
type Standing struct {
	site.Status
	Concerns []Concern
	// Gains are those of the measured layouts that jobs get. One is nil where the default is best.
	Gains  []*stats.Gain
	Nights []Night
}

// List returns an overview that only names what there is. The publisher needs a history.
func List(ctx context.Context, publisher site.Publisher, c config.Config) (o Overview, err error) {
	o.Safety = collectives.Safety(c.Safety)
	if o.Imports, err = publisher.History.Sweeps(ctx, store.Filter{Origin: store.OnlyImported, Limit: mostImports}); err != nil {
		return o, err
	}
	recent, err := publisher.History.Sweeps(ctx, store.Filter{Origin: store.OnlyMeasured, Limit: mostRecent})
	if err != nil {
		return o, err
	}
	statuses, err := publisher.Statuses(ctx, c, "")
	// A partition that is neither configured nor published has an import, or a first sweep that went wrong.
	recent = slices.DeleteFunc(recent, func(s store.Sweep) bool { return s.Started.Before(c.StaleAfterDays.DaysAgo()) })
	for _, sweep := range slices.Concat(recent, o.Imports) {
		partition := tuning.NodesOf(sweep.Partition)
		if err == nil && !slices.ContainsFunc(statuses, func(s site.Status) bool { return s.Partition == partition }) {
			var more []site.Status
			more, err = publisher.Statuses(ctx, c, config.Name(partition))
			statuses = append(statuses, more...)
		}
	}
	for _, status := range statuses {
		_, isConfigured := c.Partitions[config.Name(tuning.NodesOf(status.Partition))]
		if isConfigured || len(statuses) == 1 || status.Library != "" || status.LastSweep != nil || o.importOf(status.Partition) != "" {
			o.Standings = append(o.Standings, Standing{Status: status})
		}
	}
	return o, err
}

func (o Overview) importOf(partition string) (id string) {
	if i := slices.IndexFunc(o.Imports, func(s store.Sweep) bool { return s.Partition == partition }); i >= 0 {
		return o.Imports[i].ID
	}
	return ""
}

// Survey is List, with what jobs gain and what needs seeing to.
func Survey(ctx context.Context, publisher site.Publisher, c config.Config) (Overview, error) {
	if err := publisher.Home.Collect(ctx, publisher.History); err != nil {
		return Overview{}, err
	}
	o, err := List(ctx, publisher, c)
	if err != nil {
		return o, err
	}
	for i := range o.Standings {
		s := &o.Standings[i]
		s.Concerns = ConcernsOf(s.Status)
		if id := o.importOf(s.Partition); id != "" && s.Library == "" && s.LastSweep == nil {
			s.Concerns = []Concern{{
				ImportedOnly, fmt.Sprintf("Import %s is advice that has not been verified here. Jobs get the default.", id), sweepCommand(s.Status, "--from", id),
			}}
		} else if s.Library != "" {
			if err := s.addHistory(ctx, publisher, o.Safety); err != nil {
				return o, err
			}
		}
		slices.SortStableFunc(s.Concerns, func(a, b Concern) int { return cmp.Compare(a.Kind, b.Kind) })
	}
	slices.SortStableFunc(o.Standings, func(a, b Standing) int { return cmp.Compare(a.urgency(), b.urgency()) })
	return o, nil
}

func (s Standing) urgency() Kind {
	if len(s.Concerns) == 0 {
		return Unserved + 1
	}
	return s.Concerns[0].Kind
}

func (s *Standing) addHistory(ctx context.Context, publisher site.Publisher, safety collectives.Safety) (err error) {
	if s.Nights, err = Nights(ctx, publisher.History, s.Partition, s.Library); err != nil {
		return err
	}
	for _, setback := range Setbacks(s.Nights) {
		s.Concerns = append(s.Concerns, Concern{Setback, setback, libraryCommand(s.Status, "report")})
	}
	comparisons, err := publisher.History.Comparisons(ctx, store.Filter{Partition: s.Partition, Library: s.Library, Limit: mostComparisons})
	if err != nil {
		return err
	}
	for _, c := range regressions(comparisons, s.Tunings) {
		next := libraryCommand(s.Status, "rollback")
		// A run that fails may have nothing to do with the tuning.
		if c.Outcome == tuning.Failed {
			next = shellescape.QuoteCommand(slices.Concat([]string{"switchpoint", "compare", "--partition", s.Partition, "--"}, c.Command))
		}
		s.Concerns = append(s.Concerns, Concern{map[tuning.Outcome]Kind{tuning.Slower: Slower, tuning.Failed: Failed}[c.Outcome], regression(c), next})
	}
	index, _ := publish.IndexNamed(publisher.Published, s.Partition, s.Library) // the status was made from it
	for _, id := range s.Tunings {
		t, err := publisher.Tuning(ctx, id)
		if err != nil {
			s.Concerns = append(s.Concerns, Concern{Failed, fmt.Sprintf("Tuning %s cannot be read: %v.", id, err), "switchpoint doctor"})
		}
		for _, result := range t.Results {
			if serves(index, id, result.Layout) {
				s.Gains = append(s.Gains, cmp.Or(result.Level(safety).Verified, &tuning.Verdict{}).Gain)
			}
		}
	}
	return nil
}
