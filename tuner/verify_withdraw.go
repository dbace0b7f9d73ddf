package tuner

import (
	"context"
	"fmt"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// withdrawalLooks are the rounds after which a suspected loss is tested.
var withdrawalLooks = []int{6, 12}

// withdrawal says why the incumbent can no longer stand, or returns "".
func (v *verifier) withdrawal(ctx context.Context) (string, error) {
	if v.incumbent == nil {
		return "", nil
	}
	levels := slices.CompactFunc(slices.Clone(v.incumbent.Levels), func(a, b Level) bool { return a.Equal(b.Choices) })
	levels = slices.DeleteFunc(levels, Level.IsEmpty)
	for _, level := range levels {
		reason, old := forbidden(v.target, level.Safety, level.Choices), v.measured.of(level.Choices)
		if d, found := findDefect(v.target, old, v.measured.base()); found && reason == "" && old.fault != nil {
			reason = d.text
		} else if found && reason == "" {
			var err error
			if reason, err = v.proveLoss(ctx, level.Choices, d, v.alpha/float64(len(levels))); err != nil {
				return "", err
			}
		}
		if reason != "" {
			return fmt.Sprintf("The current %s tuning is withdrawn: %s.", level.Safety, reason), nil
		}
	}
	return "", nil
}

// forbidden returns why a level's published choices may no longer be used, or "".
func forbidden(t target, safety collectives.Safety, choices Choices) string {
	for _, s := range choices.Settings() {
		if !t.plan.allows(s) {
			return "the configuration no longer allows its " + s.String()
		}
	}
	for _, rule := range choices.Rules {
		if algorithm := (collectives.Algorithm{Op: rule.Op, Name: rule.Algorithm}); t.plan.Deny.Deny(algorithm) {
			return fmt.Sprintf("it uses %s, which is denied", algorithm)
		}
		for _, offer := range t.library.Offers(rule.Op, t.layout) {
			if offer.Candidate == rule.Candidate && !safety.Allows(offer.Safety) {
				return fmt.Sprintf("it uses %s %s, which is now known to be safe only at %s", rule.Op, rule.Candidate, offer.Safety)
			}
		}
		if t.hasFailed(rule.Op, rule.Candidate) {
			return fmt.Sprintf("it uses %s %s, which now fails", rule.Op, rule.Candidate)
		}
	}
	return ""
}

// proveLoss times the cells of a suspected loss again, and describes it if it is
// there. The suspect was the worst of many tests, so only fresh launches can prove it.
func (v *verifier) proveLoss(ctx context.Context, choices Choices, d defect, alpha float64) (string, error) {
	base, old := newConfiguration(Choices{}), newConfiguration(choices)
	trials := slices.DeleteFunc(slices.Clone(v.trials), func(trial bench.Trial) bool { return !slices.Contains(d.cells, cellOf(trial)) })
	cost, until := 2*v.costs.launch(trials), portion(v.plan.Budget, 1+tuning.OverrunShare)
	for _, look := range withdrawalLooks {
		for round := len(base.rounds); round < look && v.spent+cost <= until && old.fault == nil; round++ {
			if err := v.round(ctx, Verify, round, []*configuration{base, old}, trials, until+cost); err != nil {
				return "", err
			}
		}
		gain := old.gainAt(base, d.distance, d.cells)
		switch isLarge := gain.Mean < clearingShare*d.tolerance; {
		case old.fault != nil:
			return old.fault.String(), nil
		case isLarge && gain.PNegative() < alpha/float64(len(withdrawalLooks)):
			return d.describe(gain), nil
		case gain.Known() && (gain.Mean > 0 || !isLarge):
			return "", nil
		}
	}
	v.note("The current tuning seemed to lose: %s. %d more launches a side did not prove it, so it stays.", d.text, len(base.rounds))
	return "", nil
}
