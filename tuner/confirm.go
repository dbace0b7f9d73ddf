package tuner

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

const (
	minConfirmLaunches, ampleConfirmLaunches, maxConfirmLaunches = 3, 5, 16
	// futileGain is the gain below which a rule is given up on.
	futileGain = 1.015
)

// confirm tests the selected rules in fresh launches on held-out sizes. It
// returns those that pass, and the failures with any new ones.
//
// Each claim is tested once, at the end, with Holm's correction over all that
// were selected. Stopping early only ever rejects a rule, so it cannot raise the
// chance of accepting a false one.
func confirm(ctx context.Context, t target, settings []protocols.Setting, o offers, selected ruleSets, until time.Duration) (
	ruleSets, []Failure, error,
) {
	var claims []collectives.Rules
	indexOf := func(claims []collectives.Rules, claim collectives.Rules) int {
		return slices.IndexFunc(claims, func(other collectives.Rules) bool { return slices.Equal(other, claim) })
	}
	for _, safety := range collectives.Levels() {
		for _, claim := range o.claims(selected[safety]) {
			if indexOf(claims, claim) < 0 {
				claims = append(claims, claim)
			}
		}
	}
	results := table{}
	open := slices.Clone(claims)
	for launch := 0; launch < maxConfirmLaunches && len(open) > 0; launch++ {
		trials := confirmation(t, slices.Concat(open...))
		cost := o.cost(t, trials)
		if t.spent+cost > until {
			break
		}
		samples, faults, err := o.time(ctx, t, Request{Phase: Confirm, Choices: Choices{Protocols: settings}, Trials: trials}, until+cost/2)
		if err != nil {
			return nil, nil, err
		}
		t.drop(faults)
		results.add(launch, samples)
		open = slices.DeleteFunc(open, func(claim collectives.Rules) bool {
			futile := launch+1 >= minConfirmLaunches && claimGain(t, results, claim).Mean < math.Log(futileGain)
			return futile || slices.ContainsFunc(claim, func(rule collectives.Rule) bool { return t.hasFailed(rule.Op, rule.Candidate) })
		})
	}

	pValues := make([]float64, len(claims))
	for i, claim := range claims {
		pValues[i] = 1
		if indexOf(open, claim) >= 0 {
			pValues[i] = claimGain(t, results, claim).PPositive()
		}
	}
	accepted := stats.Holm(pValues, t.alpha)
	confirmed := ruleSets{}
	var safer collectives.Rules
	for _, safety := range collectives.Levels() {
		var own collectives.Rules
		for _, claim := range o.claims(selected[safety]) {
			if accepted[indexOf(claims, claim)] {
				own = append(own, trimmed(t, o, results, claim)...)
			}
		}
		confirmed[safety] = overlay(t, o, own, safer)
		safer = confirmed[safety]
	}
	return confirmed, t.failures, nil
}

func confirmation(t target, rules collectives.Rules) []bench.Trial {
	var trials []bench.Trial
	for _, op := range t.ops() {
		for _, bytes := range t.plan.sizesOf(op, heldOutSizes(t.scope)) {
			var candidates []collectives.Candidate
			for _, rule := range rules {
				if rule.Covers(op, bytes) && !slices.Contains(candidates, rule.Candidate) {
					candidates = append(candidates, rule.Candidate)
				}
			}
			trials = append(trials, t.besideDefault(op, bytes, candidates)...)
		}
	}
	return trials
}

// claimGain estimates a claim's log gain, with one value from each launch.
func claimGain(t target, results table, claim collectives.Rules) stats.Estimate {
	byLaunch := map[int][]float64{}
	for _, rule := range claim {
		for _, bytes := range t.heldOut(rule) {
			for _, p := range results[entry{rule.Op, rule.Candidate}][bytes] {
				byLaunch[p.launch] = append(byLaunch[p.launch], p.logGain)
			}
		}
	}
	var gains []stats.Observation
	for _, launch := range slices.Sorted(maps.Keys(byLaunch)) {
		var sum float64
		for _, gain := range byLaunch[launch] {
			sum += gain
		}
		gains = append(gains, stats.Observation{Launch: launch, LogTime: sum / float64(len(byLaunch[launch]))})
	}
	if len(gains) < 2 {
		return stats.Estimate{}
	}
	return stats.MeanOfCells([][]stats.Observation{gains})
}

// trimmed cuts out of a claim the surroundings of any size at which it lost. One
// that may have no gap is kept or lost whole, so it may lose a little.
func trimmed(t target, o offers, results table, claim collectives.Rules) collectives.Rules {
	pieces, fine := claim, fineSizes(t.scope)
	for _, rule := range claim {
		for _, bytes := range t.heldOut(rule) {
			if worstGain(results[entry{rule.Op, rule.Candidate}][bytes]) >= math.Log(tolerated(o.span(rule.Op, rule.Candidate))) {
				continue
			}
			cut := collectives.Rule{Op: rule.Op, FromBytes: bytes, ToBytes: bytes}
			if i, measured := slices.BinarySearch(fine, bytes); i > 0 && !measured {
				cut.FromBytes, cut.ToBytes = fine[i-1]+1, fine[i]-1
			}
			pieces = without(pieces, cut)
		}
	}
	return o.provable(t, pieces)
}

// overlay fills the gaps between a level's own rules with a safer level's.
func overlay(t target, o offers, own, safer collectives.Rules) collectives.Rules {
	for _, rule := range own {
		safer = without(safer, rule)
	}
	rules := o.provable(t, slices.Concat(own, safer))
	slices.SortFunc(rules, inOrder)
	return rules
}
