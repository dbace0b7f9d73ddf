package tuner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// pilotShare bounds the pilot. If it needs more, nothing can be verified.
const pilotShare = 1.0 / fewestLaunches

// pilot times the default once, to learn where ranks land and what trials cost.
func (s *state) pilot(ctx context.Context, layout tuning.Layout) (*run, error) {
	r := &run{state: s, Result: tuning.Result{Layout: layout, Scope: s.Plan.ScopeOf(layout)}}
	r.ops = slices.Clone(r.Scope.Collectives)
	if r.Scope.MaxBytes < wholeWords(s.Plan.Scope.MaxBytes) {
		r.note("Sizes stop at %s, the most that memory allows on this layout.", units.Bytes(r.Scope.MaxBytes))
	}
	for len(r.ops) > 0 {
		trials := r.timings(r.ops, coarseSizes(r.Scope))
		// Small sizes first, so that a pilot that is cut short can extrapolate.
		slices.SortStableFunc(trials, func(a, b bench.Trial) int { return cmp.Compare(a.Bytes, b.Bytes) })
		allowance := max(portion(s.Plan.Budget, pilotShare), time.Second)
		for i := range trials {
			trials[i].Limit = hangBase + allowance
		}
		launch, err := r.launch(ctx, Request{Phase: Pilot, Trials: trials}, s.spent+allowance)
		if err != nil {
			return nil, err
		}
		samples, faults := split(launch, trials)
		if len(faults) == 0 {
			r.costs = costsOf(samples, launch.Overhead)
			r.locate(launch.Ranks)
			return r, nil
		}
		r.drop(faults)
	}
	return nil, errors.New("the library's default fails on every collective: " + r.Notes[len(r.Notes)-1])
}

// locate finds rank 0's neighbours, and whether any machine is oversubscribed.
func (r *run) locate(ranks []bench.Rank) {
	type core struct {
		kernel string
		number int
	}
	seen := map[core]bool{}
	spare := map[string]int{}
	for i, rank := range ranks {
		spare[rank.Kernel]--
		for _, number := range rank.Cores {
			if !seen[core{rank.Kernel, number}] {
				seen[core{rank.Kernel, number}] = true
				spare[rank.Kernel]++
			}
		}
		if rank.Host != ranks[0].Host {
			r.remote = cmp.Or(r.remote, i)
		} else if i > 0 {
			r.local = append(r.local, i)
		}
	}
	for _, cores := range spare {
		r.Oversubscribed = r.Oversubscribed || cores < 0
	}
}
