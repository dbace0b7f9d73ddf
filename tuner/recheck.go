package tuner

import (
	"context"
	"errors"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// recheckShare of a layout's time goes on verifying its current result again.
const recheckShare = 0.1

// recheck puts the current result to the tests that it passed when it was new,
// and selects nothing. Over many nights some test would fail by chance, so the
// default takes its place only if it fails twice running.
func (r *run) recheck(ctx context.Context, until time.Duration) error {
	current := r.current()
	if current == nil {
		return errors.New("nothing is published that could be verified again")
	}
	var grounds string
	for range 2 {
		d := draft{protocols: current.Level(collectives.Fast).Protocols}
		v := &verifier{run: r, draft: d, trials: r.verification(d), incumbent: current}
		v.cost = r.costs.launch(v.trials)
		if err := v.measure(ctx, r.spent+portion(until-r.spent, recheckShare), until); err != nil {
			return err
		}
		if slices.ContainsFunc(v.wanted()[1:], func(a *arm) bool { return !a.isMeasured() }) {
			return BudgetError{r.Plan.Budget, roundUp(2 * r.Plan.Budget)}
		}
		if grounds = v.withdrawal(); grounds == "" {
			for _, level := range current.Levels {
				level.Verified = v.verdict(v.arm(level.Choices))
				r.Levels = append(r.Levels, level)
			}
			r.Standing = tuning.Holds
			return nil
		}
	}
	r.note("%s", grounds)
	r.Standing = tuning.Withdraws
	return nil
}
