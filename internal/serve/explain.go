package serve

import (
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
)

// Explain returns the choice for a collective at each size.
func (r Request) Explain(op collectives.Op, sizes []int) ([]choose.Explanation, error) {
	r, _ = r.Resolved()
	index, err := r.onlyIndex()
	if err != nil {
		return nil, err
	}
	library, err := libraries.Open(index.Library)
	if err != nil {
		return nil, err
	} else if tuning.IsForCalls(index.Partition) {
		library = chooser.Library{Library: library}
	}
	results, err := publish.Current(r.Published, index)
	if err != nil {
		return nil, err
	}
	layout := r.LayoutUnder(library)
	match, fits := nearest(index, layout, r.Safety)
	entry := match.Entry
	family := choose.Family(results, entry.PPN)
	if entry.MinPPN > 0 {
		family = choose.Nearest(results, layout)
	}
	if len(family) == 0 {
		return nil, fmt.Errorf("nothing is published for partition %q: run 'switchpoint sweep'", r.Partition)
	}
	var knobs []tuning.Effect
	if fits = fits && r.Forecast(library).Doubt == nil; fits {
		settings, err := r.SettingsFrom(index)
		if err != nil {
			return nil, err
		}
		fits = !slices.ContainsFunc(settings.Dropped, func(c jobenv.Conflict) bool { return c.Covers(op) })
		if knobs, err = r.Effects(index, settings); err != nil {
			return nil, err
		}
	}

	explainer := choose.Explainer{Family: family, Op: op, Safety: r.Safety, Vet: library.Vet, Deployed: true}
	if fits && match.Basis != tuning.Measured {
		made, err := publish.Tuning(r.Published, index.Partition, index.Library.ID, entry.Tuning)
		if err != nil {
			return nil, err
		}
		explainer.Family, explainer.ServedBasis = choose.Harmonised(family), match.Basis
		for _, region := range choose.Regions(results, made.Reach) {
			if region.Extent == entry.Extent() && layout.Ranks > 0 {
				explainer.Served = new(region.Merge(r.Safety, library.Vet).On(layout.Ranks, library.Vet).Rules)
			}
		}
	}
	explanations := explainer.Explain(layout, sizes, entry.Tuning)
	for i, e := range explanations {
		// Merged rules that failed verification are not served.
		algorithm := collectives.Algorithm{Op: op, Name: e.Algorithm}
		isServed := !entry.IsMerged() || e.Algorithm == tuning.Default || slices.Contains(match.Served.Algorithms, algorithm)
		explanations[i].Applied, explanations[i].Knobs = e.Applied && fits && isServed, knobs
	}
	return explanations, nil
}

// Effects returns what was verified of each knob among some settings, on the nearest measured layout that has it.
func (r Request) Effects(index mpi.Index, s Settings) (effects []tuning.Effect, err error) {
	library, err := libraries.Open(index.Library)
	if err == nil && r.Tuning != "" {
		index, err = publish.IndexOf(r.Published, index, r.Tuning)
	}
	if err != nil {
		return nil, err
	}
	results, err := publish.Current(r.Published, index)
	layout := r.LayoutUnder(library)
	remoteness := func(other tuning.Result) int {
		return max(other.Ranks-layout.Ranks, layout.Ranks-other.Ranks) + max(other.PPN-layout.PPN, layout.PPN-other.PPN)
	}
	slices.SortStableFunc(results, func(a, b tuning.Result) int { return remoteness(a) - remoteness(b) })
	for _, result := range results {
		level := result.Level(r.Safety)
		all := library.Deploy(level.Settings(), nil).Variables()
		for i, effect := range level.Effects() {
			// The first variable is the setting's own, and the others follow from it. Two limits may share one.
			own := library.Deploy(level.Settings()[i:i+1], nil).Variables()
			isServed := len(own) > 0 && slices.ContainsFunc(s.Variables, func(v tuning.Variable) bool {
				return v == own[0] || slices.Contains(all, v) && v.Name == own[0].Name
			})
			if isServed && !slices.ContainsFunc(effects, func(e tuning.Effect) bool { return e.Name == effect.Name }) {
				effects = append(effects, effect)
			}
		}
	}
	return effects, err
}

// onlyIndex takes the partition's only library, unless a launcher was named.
func (r Request) onlyIndex() (mpi.Index, error) {
	if index, err := publish.IndexNamed(r.Published, r.Partition, ""); err == nil && r.Launcher == "" {
		return index, nil
	}
	return r.Index()
}

// nearest returns what serves a layout, or else something to take advice from.
func nearest(index mpi.Index, layout tuning.Layout, safety collectives.Safety) (match mpi.Match, fits bool) {
	for _, query := range []tuning.Layout{layout, {PPN: layout.PPN}, {}} {
		if match = index.Match(query, safety); match.IsServed() {
			return match, query == layout
		}
	}
	return match, false
}
