package tuner

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"switchpoint/collectives"
)

const (
	// recheckLayoutShare of a layout's time goes on verifying its current result again.
	recheckLayoutShare = 0.1
	// recheckBudgetShare of a flexible plan's budget may go on verifying again what earlier sweeps published.
	recheckBudgetShare = 0.15
)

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

// recheck verifies again some of what earlier sweeps published and this one will not search. Chance picks
// them, so that over the nights each has its turn. What makes one layout lose, such as new firmware, is likely
// to hit others. So after a withdrawal it goes on for twice as long, until it finds nothing more to withdraw.
func (c *climb) recheck(ctx context.Context) error {
	if c.plan.Extend || len(c.Current) == 0 {
		return nil
	}
	planned, _ := c.schedule(portion(c.plan.Budget, 1-recheckBudgetShare), false)
	for within := portion(c.plan.Budget, recheckBudgetShare); ; within, planned = min(2*within, c.plan.Budget-c.spent), nil {
		var visits []Visit
		for _, i := range c.random.Perm(len(c.Current)) {
			result := c.Current[i]
			visit := Visit{Layout: result.Layout, Depth: Rechecked, Needs: recheckLaunches * c.plan.unitOf(result.Layout, c.timed)}
			isSeenTo := resultFor(c.results, result.Layout) != nil || slices.ContainsFunc(planned, func(v Visit) bool { return v.Layout == result.Layout })
			if !isSeenTo && hasAnything(result) && c.plan.fits(result.Layout) && c.duration(append(visits, visit)) <= within {
				visits = append(visits, visit)
			}
		}
		before := len(c.results)
		if err := c.visitAll(ctx, visits, c.spent+within); err != nil {
			return err
		} else if !slices.ContainsFunc(c.results[before:], func(r Result) bool { return r.Standing == Withdraws }) {
			return nil
		}
		// Settings that no layout has kept are not carried to others, but looked for anew.
		c.settings = commonestSettings(c.plan, c.known)
	}
}

// visitAll makes some visits, and starts no wave after a time.
func (c *climb) visitAll(ctx context.Context, visits []Visit, until time.Duration) error {
	for len(visits) > 0 && c.spent < until {
		wave := c.waves(visits)[0]
		ready, err := c.prepare(ctx, wave)
		if ready {
			visits, err = slices.DeleteFunc(visits, func(v Visit) bool { return slices.Contains(wave, v) }), c.visit(ctx, wave, longest(wave))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
