package report

import (
	"cmp"
	"context"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/site"
	"switchpoint/internal/tuning"
)

// Changes are how the settings of two sweeps differ.
type Changes struct {
	From, To tuning.Tuning
	Safety   collectives.Safety
	// Differences are on the layouts that both measured. The others say nothing of each other.
	Differences      []choose.Difference
	OnlyFrom, OnlyTo []tuning.Layout
}

// ChangesBetween compares two finished sweeps.
func ChangesBetween(ctx context.Context, publisher site.Publisher, from, to string, safety collectives.Safety) (Changes, error) {
	a, errFrom := publisher.Tuning(ctx, from)
	b, errTo := publisher.Tuning(ctx, to)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return Changes{}, NothingError{err}
	}
	c := Changes{From: a, To: b, Safety: safety, OnlyFrom: measuredOnlyBy(a, b), OnlyTo: measuredOnlyBy(b, a)}
	c.Differences = slices.DeleteFunc(choose.Differences(a, b, safety), func(d choose.Difference) bool {
		return slices.Contains(c.OnlyFrom, d.Layout) || slices.Contains(c.OnlyTo, d.Layout)
	})
	return c, nil
}

func measuredOnlyBy(t, other tuning.Tuning) (layouts []tuning.Layout) {
	for _, result := range t.Results {
		if !slices.ContainsFunc(other.Results, func(r tuning.Result) bool { return r.Layout == result.Layout && r.Standing != tuning.Inconclusive }) {
			layouts = append(layouts, result.Layout)
		}
	}
	return layouts
}
