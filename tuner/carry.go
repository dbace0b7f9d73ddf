package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
)

// carriedAlpha stands in for a layout's share of the false-alarm rate. What is carried was proven
// elsewhere, so on a machine with nothing to gain there is nothing to carry.
const carriedAlpha = 0.025

// amendingLaunches may be added to a visit if what it carries does not hold up at first.
const amendingLaunches = 3*minVerifyRounds + 1

// guideFor returns the nearest result with rules that says something about a layout, which may be its own.
func guideFor(results []Result, layout Layout) *Result {
	return nearestWhere(results, layout, func(r *Result) bool {
		return isLike(r.Layout, layout) && hasRules(*r) && (r.Ranks > 2 || layout.Ranks == 2)
	})
}

func nearestWhere(results []Result, layout Layout, fits func(*Result) bool) (nearest *Result) {
	least := math.Inf(1)
	for i := range results {
		if distance := octaves(results[i].Layout, layout); distance < least && fits(&results[i]) {
			nearest, least = &results[i], distance
		}
	}
	return nearest
}

// carry tries on a layout the partition's settings, and any guide's rules. It looks for nothing new.
func carry(ctx context.Context, t target, guide, current *Result, until time.Duration) (Result, error) {
	t.alpha, t.slack = carriedAlpha, amendingLaunches*t.unit()
	d, depth := draft{parameters: parameters{settings: t.given}, rules: ruleSets{}}, LimitsOnly
	if guide != nil {
		o, err := reachable(ctx, t)
		if err != nil {
			return Result{}, err
		}
		latest := until - (verifyLaunches+minVerifyRounds*time.Duration(min(len(d.settings), 1)))*t.unit()
		if t.failures, err = d.findRules(ctx, t, t.spent+portion(until-t.spent, 0.3), latest, func(t *target, _ parameters, _ time.Duration) (offers, ruleSets, error) {
			return o, carriedRules(*t, o, *guide), nil
		}); err != nil {
			return Result{}, err
		}
		depth = Carried
	}
	verified, err := verify(ctx, t, d, incumbent(t, current), until)
	if err != nil {
		return Result{}, err
	}
	levels, standing := decide(t, depth, verified, current)
	result := t.result(depth, levels, standing)
	r := racer{target: t, raceResult: raceResult{offers: d.offers}}
	result.Curves = slices.DeleteFunc(r.curves(d.confirmed, t.ops()), func(c Curve) bool { return len(c.Points) == 0 })
	return result, nil
}

// carriedRules returns those of another layout's rules that can run on this one.
func carriedRules(t target, o offers, guide Result) ruleSets {
	carried := ruleSets{}
	for _, level := range guide.Levels {
		var rules collectives.Rules
		if !t.plan.riskiest().Allows(level.Safety) {
			continue
		}
		for _, rule := range level.Rules {
			i := o.position(rule.Op, rule.Candidate)
			if i < 0 || forbidden(t, level.Safety, Choices{Rules: collectives.Rules{rule}}) != "" {
				continue
			}
			if rule.Op.HasSize() {
				rule.FromBytes, rule.ToBytes = max(rule.FromBytes, o[rule.Op][i].MinBytes, t.scope.MinBytes), min(rule.ToBytes, t.scope.MaxBytesOf(rule.Op))
			}
			rules = append(rules, rule)
		}
		carried[level.Safety] = o.provable(t, rules)
	}
	return carried
}

// servedTo returns what a layout that was never measured gets from the merged files, as
// if it were its result. Measuring the layout then checks those files, and may withdraw them.
func (s Sweep) servedTo(layout Layout) *Result {
	for _, region := range choose.Regions(s.Current, s.Plan.Reach) {
		if s.Vet == nil || !region.Holds(layout) {
			continue
		}
		served := Result{Layout: layout, Scope: s.Plan.ScopeOf(layout)}
		if slices.ContainsFunc(region.Results, func(r Result) bool { return served.Scope.IsNarrower(r.Scope) }) {
			served.Scope = region.Results[0].Scope
		}
		for _, safety := range collectives.Levels() {
			if merged := region.Merge(safety, s.Vet); !s.needsVerifying(merged, s.Current, safety) {
				served.Levels = append(served.Levels, Level{Safety: safety, Choices: merged.On(layout.Ranks, s.Vet)})
			}
		}
		if hasAnything(served) {
			served.Standing = unmeasured
			return &served
		}
	}
	return nil
}
