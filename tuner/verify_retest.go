package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
)

const (
	retestRounds = 6
	// retestShare of the budget may be spent beyond it on a retest.
	retestShare = 0.04
	// A retest succeeds if no more than this share of the tolerated loss is seen again.
	clearingShare = 0.75
)

// retest times again, in launches of their own, the places that seem to lose
// although nothing is known to touch them. Among dozens of noisy sizes one now and
// then does, and it would cost the whole tuning.
func (v *verifier) retest(ctx context.Context, until time.Duration) error {
	suspects, fresh := []*configuration{v.measured.base()}, []*configuration{newConfiguration(v.measured.base().choices)}
	var cells []cell
	for _, a := range v.enlist()[1:] {
		if losses := slices.DeleteFunc(losingPlaces(v.target, a, v.measured.base()), func(l loss) bool { return l.touched }); len(losses) > 0 {
			suspects, fresh = append(suspects, a), append(fresh, newConfiguration(a.choices))
			for _, loss := range losses {
				cells = append(cells, loss.cells...)
			}
		}
	}
	trials := slices.DeleteFunc(slices.Clone(v.trials), func(trial bench.Trial) bool { return !slices.Contains(cells, cellOf(trial)) })
	until += portion(v.plan.Budget, retestShare)
	cost := v.costs.launch(trials) * time.Duration(len(fresh))
	for round := 0; len(trials) > 0 && round < retestRounds && v.spent+cost <= until; round++ {
		if err := v.round(ctx, Verify, round, fresh, trials, until+cost); err != nil {
			return err
		}
	}
	for i, a := range suspects {
		for _, loss := range losingPlaces(v.target, a, v.measured.base()) {
			gain := fresh[i].gainAt(fresh[0], loss.distance, loss.cells)
			if !loss.touched && gain.Known() && gain.Mean > clearingShare*loss.tolerance {
				a.cleared = append(a.cleared, loss.place)
			}
		}
	}
	return nil
}
