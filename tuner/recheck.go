package tuner

import (
	"context"
	"errors"
	"slices"
	"time"

	"switchpoint/collectives"
)

// recheckShare of a layout's time goes on verifying its current result again.
const recheckShare = 0.1

// recheck puts the current result to the tests that it passed when it was new, and selects nothing.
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
