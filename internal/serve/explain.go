package serve

import (
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
)

// Explain returns the choice for a collective at each size.
func (r Request) Explain(op collectives.Op, sizes []int) ([]choose.Explanation, error) {
	index, err := r.onlyIndex()
	if err != nil {
		return nil, err
	}
	library, err := libraries.Open(index.Library)
	if err != nil {
		return nil, err
	}
	results, err := publish.Current(r.Published, index)
	if err != nil {
		return nil, err
	}
	layout := r.LayoutUnder(library)
	entry, fits := nearest(index, layout)
	family := choose.Family(results, entry.PPN)
	if len(family) == 0 {
		return nil, fmt.Errorf("nothing is published for partition %q: run 'switchpoint sweep'", r.Partition)
	}
	if fits {
		settings, err := r.SettingsFrom(index)
		if err != nil {
			return nil, err
		}
		fits = !slices.ContainsFunc(settings.Dropped, func(c jobenv.Conflict) bool { return c.Group == tuning.RulesGroup })
	}

	if fits && entry.IsMerged() {
		family = choose.Harmonised(family)
	}
	explainer := choose.Explainer{Family: family, Op: op, Safety: r.Safety, Vet: library.Vet, Deployed: true}
	explanations := explainer.Explain(layout, sizes, entry.Tuning)
	for i, e := range explanations {
		// Merged rules that failed verification are not served.
		algorithm := collectives.Algorithm{Op: op, Name: e.Algorithm}
		isServed := !entry.IsMerged() || e.Algorithm == tuning.Default || slices.Contains(entry.Level(r.Safety).Algorithms, algorithm)
		explanations[i].Applied = e.Applied && fits && isServed
	}
	return explanations, nil
}

// onlyIndex takes the partition's only library, unless a launcher was named.
func (r Request) onlyIndex() (mpi.Index, error) {
	if index, err := publish.IndexNamed(r.Published, r.Partition, ""); err == nil && r.Launcher == "" {
		return index, nil
	}
	return r.Index()
}

// nearest returns the entry that serves a layout, or else one to take advice from.
func nearest(index mpi.Index, layout tuning.Layout) (entry mpi.Entry, fits bool) {
	for _, query := range []tuning.Layout{layout, {PPN: layout.PPN}, {}} {
		if entry, found := index.Lookup(query); found {
			return entry, query == layout
		}
	}
	return mpi.Entry{}, false
}
