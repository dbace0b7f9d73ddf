package tuner

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"switchpoint/collectives"
)

// recheckShare of a layout's time goes on verifying its current result again.
const recheckShare = 0.1

// affordable returns as many of a plan's layouts as its budget can verify again, by the pace that they
// had. Chance picks them, so that over the nights each has its turn.
func (s Sweep) affordable() []Layout {
	timed, left := newPlanner(s).timed, s.Plan.Budget
	picked := map[Layout]bool{}
	for _, i := range rand.New(rand.NewPCG(s.Plan.Seed, 0)).Perm(len(s.Plan.Layouts)) {
		if needs := recheckLaunches * s.Plan.unitOf(s.Plan.Layouts[i], timed); needs <= left {
			picked[s.Plan.Layouts[i]], left = true, left-needs
		}
	}
	// With none, the pilot says what budget would do.
	if len(picked) == 0 {
		return s.Plan.Layouts
	}
	return slices.DeleteFunc(slices.Clone(s.Plan.Layouts), func(l Layout) bool { return !picked[l] })
}

// recheck times the current result against the default again, and selects nothing.
// Past its fewest rounds it measures up to look.
func recheck(ctx context.Context, t target, current *Result, look, until time.Duration) (Result, error) {
	if current == nil {
		return Result{}, errors.New("nothing is published that could be verified again")
	}
	v := newVerifier(t, draft{parameters: parameters{settings: current.Level(collectives.Fast).Settings()}}, current)
	if err := v.measure(ctx, look, until); err != nil {
		return Result{}, err
	}
	if slices.ContainsFunc(v.enlist()[1:], func(a *configuration) bool { return !a.isMeasured() }) {
		return Result{}, BudgetError{t.plan.Budget, t.plan.nextBudget()}
	}
	reason, err := v.withdrawal(ctx)
	if err != nil {
		return Result{}, err
	} else if reason != "" {
		t.note("%s", reason)
		return t.result(Rechecked, nil, Withdraws), nil
	}
	levels := slices.Clone(current.Levels)
	for i, level := range levels {
		levels[i].Verified = verdictOn(t, verification{measured: v.measured}, level.Choices)
	}
	return t.result(Rechecked, levels, Holds), nil
}
