package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// pilotShare bounds the pilot. If it needs more, nothing can be verified.
const pilotShare = 1.0 / fewestLaunches

// planLayouts learns what all of a plan's layouts cost, and fails if they cannot be paid for.
func planLayouts(ctx context.Context, r *runner, plan Plan, library Library) (targets []target, err error) {
	if len(plan.Layouts) == 0 {
		return nil, errors.New("the plan has no layout")
	}
	for _, layout := range plan.Layouts {
		t, err := pilot(ctx, r, plan, library, layout)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layout, err)
		}
		t.alpha = falseAlarmRate / 2 / float64(len(plan.Layouts))
		targets = append(targets, t)
		if unit := totalUnit(targets) * time.Duration(len(plan.Layouts)) / time.Duration(len(targets)); t.left() < fewestLaunches*unit {
			return nil, BudgetError{plan.Budget, roundUp(r.spent + enoughLaunches*unit)}
		}
	}
	return targets, nil
}

// pilot times the default once, to learn where ranks land and what trials cost.
func pilot(ctx context.Context, r *runner, plan Plan, library Library, layout Layout) (target, error) {
	t := target{runner: r, plan: plan, library: library, layout: layout, scope: plan.ScopeOf(layout), faults: new(faultLog)}
	t.notes, t.short = new([]string), new(bool)
	if t.scope.MaxBytes < wholeWords(plan.Scope.MaxBytes) {
		t.note("Sizes stop at %s, the most that memory allows on this layout.", units.Bytes(t.scope.MaxBytes))
	}
	for _, c := range t.scope.Caps {
		if slices.Contains(t.ops(), c.Op) {
			t.note("Sizes of %s stop at %s, the most that memory allows on this layout.", c.Op, units.Bytes(c.MaxBytes))
		}
	}
	for len(t.ops()) > 0 {
		trials := t.timings(t.pilotOps(), coarseSizes(t.scope))
		// Small sizes first, so that a pilot that is cut short can extrapolate.
		slices.SortStableFunc(trials, func(a, b bench.Trial) int { return cmp.Compare(a.Bytes, b.Bytes) })
		allowance := max(portion(plan.Budget, pilotShare), time.Second)
		for i := range trials {
			// The last trial to begin has four times the size of the one before.
			trials[i].Limit = hangBase + 3*allowance
		}
		launch, err := t.launch(ctx, Request{Phase: Pilot, Trials: trials}, t.spent+allowance)
		if err != nil {
			return t, err
		}
		if len(launch.faults) == 0 {
			t.costs = costsOf(launch.Samples, launch.Overhead)
			t.locate(launch.Ranks)
			t.affinity = affinityOf(layout, launch.Ranks)
			return t, nil
		}
		t.drop(launch.faults)
	}
	return t, errors.New("the library's default fails on every collective: " + (*t.notes)[len(*t.notes)-1])
}

// pilotOps include those that only knobs are judged under, if any may be tuned.
func (t target) pilotOps() []collectives.Op {
	if t.library != nil && (len(t.plan.Knobs) > 0 || slices.ContainsFunc(transports, t.hasLimit)) {
		return slices.Concat(t.tradeOps(), t.workloads()[:min(len(t.workloads()), 1)])
	}
	return t.ops()
}

// locate finds rank 0's neighbours, and whether any machine is oversubscribed.
func (t *target) locate(ranks []bench.Rank) {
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
			t.remote = cmp.Or(t.remote, i)
		} else if i > 0 {
			t.local = append(t.local, i)
		}
	}
	for _, cores := range spare {
		t.oversubscribed = t.oversubscribed || cores < 0
	}
}

// affinityOf tells from where some ranks ran how they were mapped and bound.
func affinityOf(layout Layout, ranks []bench.Rank) (a Affinity) {
	if a.Binding = tuning.ToCore; slices.ContainsFunc(ranks, func(r bench.Rank) bool { return len(r.Cores) > 1 }) {
		a.Binding = tuning.ToCores
	}
	if layout.IsNested() {
		runs := slices.CompactFunc(slices.Clone(ranks), func(a, b bench.Rank) bool { return a.Host == b.Host })
		if a.Mapping = tuning.InBlocks; len(runs) > layout.Nodes() {
			a.Mapping = tuning.Dealt
		}
	}
	return a
}
