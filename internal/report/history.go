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
		if s.Library != g.Library {
			continue
		} else if s.State == site.Stale {
			g.Warnings = append(g.Warnings, "The current tuning is stale: "+s.Reason+".")
		}
		for _, concern := range ConcernsOf(s) {
			if slices.Contains([]Kind{Failed, Interrupted, Pinned}, concern.Kind) {
				g.Warnings = append(g.Warnings, concern.Reason)
			}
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
	g.Warnings = append(g.Warnings, Setbacks(g.Nights)...)
	var tunings []string
	for _, s := range g.Sweeps {
		tunings = append(tunings, s.ID)
	}
	for _, c := range regressions(g.Comparisons, tunings) {
		g.Warnings = append(g.Warnings, regression(c))
	}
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
			nights = append(nights, Night{s.ID, s.Started, s.Status == store.Failed, Cause(s), s.Layouts})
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

// WasServed reports whether jobs got a night's result.
func WasServed(o store.Outcome) bool {
	return o.Standing == tuning.Holds || o.Standing.Publishes() && o.Held == ""
}

// gainBefore returns the latest gain of what was current for a layout.
func gainBefore(nights []Night, layout tuning.Layout) *stats.Gain {
	for _, night := range slices.Backward(nights) {
		for _, o := range night.Layouts {
			if o.Layout == layout && WasServed(o) {
				return o.Gain
			}
		}
	}
	return nil
}

// regressions returns each program's newest comparison of one of some tunings, if it went badly.
func regressions(newestFirst []tuning.Comparison, tunings []string) (bad []tuning.Comparison) {
	seen := map[string]bool{}
	for _, c := range newestFirst {
		if seen[c.Name] || !slices.Contains(tunings, c.Tuned.Tuning) {
			continue
		}
		if seen[c.Name] = true; c.Outcome == tuning.Slower || c.Outcome == tuning.Failed {
			bad = append(bad, c)
		}
	}
	return bad
}

func regression(c tuning.Comparison) string {
	if c.Outcome == tuning.Failed {
		return fmt.Sprintf("The last comparison of %s failed.", c.Name)
	}
	return fmt.Sprintf("%s is slower when tuned: %s.", c.Name, c.Gain.Fine())
}
