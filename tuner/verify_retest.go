package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
)

const (
	appealRounds = 6
	// appealShare of the budget may be spent beyond it on an appeal.
	appealShare = 0.04
	// An appeal succeeds if no more than this share of MaxLoss is seen again.
	acquittalShare = 0.75
)

// appeal times again, in launches of their own, the sizes that seem to lose
// although their arm leaves them alone. Among dozens of noisy sizes one now and
// then does, and it would cost the whole tuning.
func (v *verifier) appeal(ctx context.Context, until time.Duration) error {
	accused, fresh := []*arm{v.base()}, []*arm{newArm(v.base().choices)}
	var cells []cell
	for _, a := range v.wanted()[1:] {
		if losses := slices.DeleteFunc(v.losingSizes(a, v.base()), func(l sizeLoss) bool { return l.touched }); len(losses) > 0 {
			accused, fresh = append(accused, a), append(fresh, newArm(a.choices))
			for _, loss := range losses {
				cells = append(cells, loss.cells...)
			}
		}
	}
	trials := slices.DeleteFunc(slices.Clone(v.trials), func(t bench.Trial) bool { return !slices.Contains(cells, cellOf(t)) })
	until += portion(v.Plan.Budget, appealShare)
	cost := v.costs.launch(trials) * time.Duration(len(fresh))
	for round := 0; len(trials) > 0 && round < appealRounds && v.spent+cost <= until; round++ {
		if err := v.round(ctx, Verify, round, fresh, trials, until+cost); err != nil {
			return err
		}
	}
	for i, a := range accused {
		for _, loss := range v.losingSizes(a, v.base()) {
			gain, _ := fresh[i].gainAt(fresh[0], loss.distance, loss.cells)
			if !loss.touched && gain.Known() && gain.Mean > math.Log(1-acquittalShare*v.Plan.MaxLoss) {
				a.acquitted = append(a.acquitted, loss.place)
			}
		}
	}
	return nil
}
