package imports

import (
	"context"
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// An Advice is what an imported sweep says of one collective.
type Advice struct {
	Sweep   store.Sweep
	Results []tuning.Result
}

// Newest returns the advice of the newest import of a filter that has a
// collective, and false if there is none.
func Newest(ctx context.Context, history *store.Store, filter store.Filter, op collectives.Op) (Advice, bool, error) {
	filter.Origin = store.OnlyImported
	sweeps, err := history.Sweeps(ctx, filter)
	for _, sweep := range sweeps {
		if results, err := Results(ctx, history, sweep.ID, op); err != nil || len(results) > 0 {
			return Advice{sweep, results}, err == nil, err
		}
	}
	return Advice{}, false, err
}

// Explain advises on some sizes. What the layout leaves open is the largest measured.
func (a Advice) Explain(op collectives.Op, sizes []int, layout tuning.Layout, safety collectives.Safety) []choose.Explanation {
	family := choose.Nearest(a.Results, layout)
	explainer := choose.Explainer{Family: family, Op: op, Safety: safety, Vet: libraries.VetImported(a.Sweep.Library)}
	return explainer.Explain(layout, sizes, a.Sweep.ID)
}

// A Shortlist is what an import suggests that a real sweep should race.
type Shortlist struct {
	Collectives []collectives.Op
	// Algorithms are rules without sizes.
	Algorithms collectives.Rules
}

// ShortlistOf returns the algorithms that gained on any cell of an import.
func ShortlistOf(ctx context.Context, history *store.Store, id string) (Shortlist, error) {
	list := Shortlist{Algorithms: collectives.Rules{}}
	for _, op := range collectives.All() {
		advice, found, err := Newest(ctx, history, store.Filter{ID: id}, op)
		if err != nil {
			return list, err
		} else if !found {
			continue
		}
		list.Collectives = append(list.Collectives, op)
		for _, result := range advice.Results {
			for _, curve := range result.Curves {
				gains := slices.ContainsFunc(curve.Points, func(p tuning.Point) bool { return p.Gain >= choose.MinGain })
				if rule := (collectives.Rule{Op: op, Candidate: collectives.Candidate{Algorithm: curve.Algorithm}}); gains && !slices.Contains(list.Algorithms, rule) {
					list.Algorithms = append(list.Algorithms, rule)
				}
			}
		}
	}
	if len(list.Collectives) == 0 {
		return list, usage.Mark(fmt.Errorf("there is no import %q with times of collectives: see 'switchpoint history'", id))
	}
	return list, nil
}
