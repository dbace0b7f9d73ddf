package report

import (
	"context"
	"fmt"
	"slices"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

const mostNights, mostComparisons, mostProfiles = 365, 50, 10

// addHistory adds what has happened around the sweeps, and warns of the worse.
func (g *gatherer) addHistory(ctx context.Context, c config.Config) error {
	statuses, err := g.Statuses(ctx, c, config.Name(g.Partition))
	if err != nil {
		return err
	}
	for _, s := range statuses {
		if s.Library == g.Library && s.State == site.Stale {
			g.Warnings = append(g.Warnings, "The current tuning is stale: "+s.Reason+".")
		}
	}
	if g.History == nil {
		return nil
	}
	if err := g.Home.Collect(ctx, g.History); err != nil {
		return err
	}
	comparisons, err := g.History.Comparisons(ctx, store.Filter{Partition: g.Partition, Library: g.Library, Limit: mostComparisons})
	if err != nil {
		return err
	}
	g.Comparisons = append(g.Comparisons, comparisons...)
	if err := g.addProfiles(ctx); err != nil {
		return err
	}
	if g.Node, err = g.History.Survey(ctx, g.Partition); err != nil {
		return err
	}
	g.Nights, err = Nights(ctx, g.History, g.Partition, g.Library)
	g.Warnings = append(g.Warnings, slices.Concat(Setbacks(g.Nights), g.regressions())...)
	return err
}

func (g *gatherer) addProfiles(ctx context.Context) error {
	applications, err := g.History.Applications(ctx, g.Partition)
	for _, a := range applications[:min(len(applications), mostProfiles)] {
		newest, err := g.History.Profiles(ctx, a.Name, store.Filter{Partition: g.Partition, Limit: 1})
		if err != nil {
			return err
		}
		g.Profiles = append(g.Profiles, newest...)
	}
	return err
}

// Nights returns a library's latest sweeps, oldest first.
func Nights(ctx context.Context, history *store.Store, partition, library string) ([]Night, error) {
	sweeps, err := history.Sweeps(ctx, store.Filter{Partition: partition, Library: library, Origin: store.OnlyMeasured, Limit: mostNights})
	nights := []Night{}
	for _, s := range slices.Backward(sweeps) {
		if s.Status == store.Finished || s.Status == store.Failed {
			nights = append(nights, Night{s.ID, s.Started, s.Status == store.Failed, s.Layouts})
		}
	}
	return nights, err
}

// Setbacks says where the last night did clearly worse than the one before.
func Setbacks(nights []Night) (warnings []string) {
	if len(nights) == 0 {
		return nil
	}
	last := nights[len(nights)-1]
	if last.Failed {
		return []string{fmt.Sprintf("The last sweep, %s, failed.", last.ID)}
	}
	for _, now := range last.Layouts {
		before := gainBefore(nights[:len(nights)-1], now.Layout)
		switch {
		case now.Standing == tuning.Withdraws:
			warnings = append(warnings, fmt.Sprintf("Sweep %s withdrew the tuning for %s, which no longer held up.", last.ID, now.Layout))
		case now.Gain != nil && before != nil && now.Standing == tuning.Holds && now.Gain.High < before.Low:
			warnings = append(warnings, fmt.Sprintf("On %s the speed-up fell from %s to %s.", now.Layout, before, now.Gain))
		}
	}
	return warnings
}

// gainBefore returns the latest gain of what was current for a layout.
func gainBefore(nights []Night, layout tuning.Layout) *stats.Gain {
	for _, night := range slices.Backward(nights) {
		for _, o := range night.Layouts {
			if o.Layout == layout && (o.Standing == tuning.Holds || o.Standing.Publishes() && o.Held == "") {
				return o.Gain
			}
		}
	}
	return nil
}

// regressions names the programs whose newest comparison of one of the report's
// tunings went badly.
func (g *gatherer) regressions() (warnings []string) {
	seen := map[string]bool{}
	for _, c := range g.Comparisons {
		if seen[c.Name] || !slices.ContainsFunc(g.Sweeps, func(s Sweep) bool { return s.ID == c.Tuned.Tuning }) {
			continue
		}
		switch seen[c.Name] = true; c.Outcome {
		case tuning.Slower:
			warnings = append(warnings, fmt.Sprintf("%s is slower when tuned: %s.", c.Name, c.Gain.Fine()))
		case tuning.Failed:
			warnings = append(warnings, fmt.Sprintf("The last comparison of %s failed.", c.Name))
		}
	}
	return warnings
}
