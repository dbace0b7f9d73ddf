package fetch

import (
	"cmp"
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/apply"
	"switchpoint/internal/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/known"
	"switchpoint/internal/publish"
	"switchpoint/internal/tuning"
)

// Explain returns the choice for a collective at each size.
func (r Request) Explain(op collectives.Op, sizes []int) ([]choose.Explanation, error) {
	index, err := r.index()
	if err != nil {
		return nil, err
	}
	library, err := known.Open(index.Library)
	if err != nil {
		return nil, err
	}
	results, err := publish.Results(index, func(id string) (tuning.Tuning, error) {
		return r.Published.Tuning(index.Partition, index.Library.ID, id)
	})
	if err != nil {
		return nil, err
	}
	layout := r.layout(library)
	entry, fits := nearest(index, layout)
	family := choose.Family(results, entry.PPN)
	if len(family) == 0 {
		return nil, fmt.Errorf("nothing is published for partition %q: run 'switchpoint sweep'", r.Partition)
	}
	if fits {
		settings, err := r.settings(index, library, layout)
		if err != nil {
			return nil, err
		}
		fits = !slices.ContainsFunc(settings.Dropped, func(c apply.Conflict) bool { return c.Group == tuning.RulesGroup })
	}

	explainer := choose.Explainer{Family: family, Op: op, Safety: r.Safety, Vet: library.Vet, Deployed: true}
	explanations := explainer.Explain(layout, sizes, entry.Tuning)
	for i := range explanations {
		explanations[i].Applied = explanations[i].Applied && fits
	}
	return explanations, nil
}

// index takes the partition's only library, unless a launcher was named.
func (r Request) index() (mpi.Index, error) {
	if indexes, err := r.Published.Indexes(r.Partition); err == nil && len(indexes) == 1 && r.Launcher == "" {
		return indexes[0], nil
	}
	return r.Published.IndexFor(r.Partition, cmp.Or(r.Launcher, "mpirun"))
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
