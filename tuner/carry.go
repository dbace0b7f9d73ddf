package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/protocols"
)

const (
	// carriedAlpha stands in for a layout's share of the false-alarm rate. What is carried was proven
	// elsewhere, so on a machine with nothing to gain there is nothing to carry.
	carriedAlpha = 0.025
	// carriedRulesLaunches confirm some rules, and verify them beside their eager limits alone.
	carriedRulesLaunches = 14
)

// nearestLike returns the result that says most about another layout, if any does.
func nearestLike(results []Result, layout Layout) *Result {
	return nearestWhere(results, layout, func(r Result) bool { return isLike(r.Layout, layout) })
}

func nearestWhere(results []Result, layout Layout, fits func(Result) bool) (nearest *Result) {
	least := math.Inf(1)
	for i, result := range results {
		if distance := octaves(result.Layout, layout); distance < least && result.Layout != layout && result.Levels != nil && fits(result) {
			nearest, least = &results[i], distance
		}
	}
	return nearest
}

// carriedLimit returns the eager limit of the nearest known layout that uses a transport, if it has one.
// A shared limit lets one file serve the layouts between them.
func (t target) carriedLimit(transport protocols.Transport) (protocols.Setting, bool) {
	if guide := nearestWhere(t.guides, t.layout, func(r Result) bool { return r.Uses(transport) }); guide != nil && t.layout.Uses(transport) {
		for _, setting := range guide.Level(collectives.Fast).Protocols {
			if setting.Transport == transport && forbidden(t, Choices{Protocols: []protocols.Setting{setting}}) == "" {
				return setting, true
			}
		}
	}
	return protocols.Setting{}, false
}

// carry tries on a layout what it is served, or else what held on the nearest like it. It looks for nothing new.
func carry(ctx context.Context, t target, current *Result, until time.Duration) (Result, error) {
	t.alpha = carriedAlpha
	var limits eagerLimits
	for _, transport := range transports {
		if setting, found := t.carriedLimit(transport); found {
			limits.settings, limits.proven = append(limits.settings, setting), append(limits.proven, transport)
		}
	}
	guide := nearestLike(t.guides, t.layout)
	if current != nil && len(current.Level(collectives.Fast).Rules) > 0 {
		guide = current
	}
	d := draft{eagerLimits: limits, rules: ruleSets{}}
	if len(guide.Level(collectives.Fast).Rules) > 0 && (len(limits.settings) == 0 || until-t.spent >= carriedRulesLaunches*t.unit()) {
		var err error
		if d.offers, err = reachable(ctx, t); err != nil {
			return Result{}, err
		}
		latest := until - (verifyLaunches+minVerifyRounds*time.Duration(len(limits.settings)))*t.unit()
		confirmed, err := confirm(ctx, t, limits.settings, d.offers, carriedRules(t, d.offers, *guide), t.spent+portion(until-t.spent, 0.3), latest)
		if err != nil {
			return Result{}, err
		}
		t.failures, d.rules, d.confirmed = confirmed.failures, confirmed.rules, confirmed.times
	}
	verified, err := verify(ctx, t, d, incumbent(t, current), until)
	if err != nil {
		return Result{}, err
	}
	levels, standing := decide(t, verified, current)
	result := t.result(Carried, levels, standing)
	r := racer{target: t, raceResult: raceResult{offers: d.offers}}
	result.Curves = slices.DeleteFunc(r.curves(d.confirmed, t.ops()), func(c Curve) bool { return len(c.Points) == 0 })
	return result, nil
}

// carriedRules returns those of another layout's rules that can run on this one.
func carriedRules(t target, o offers, guide Result) ruleSets {
	carried := ruleSets{}
	for _, level := range guide.Levels {
		var rules collectives.Rules
		for _, rule := range level.Rules {
			i := o.position(rule.Op, rule.Candidate)
			if i < 0 || forbidden(t, Choices{Rules: collectives.Rules{rule}}) != "" {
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
