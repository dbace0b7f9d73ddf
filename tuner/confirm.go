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
	"switchpoint/internal/tuning"
)

const (
	minConfirmLaunches, ampleConfirmLaunches, maxConfirmLaunches = 3, 5, 16
	// futileGain is the gain below which a rule is given up on.
	futileGain = 1.015
)

// confirm tests the selected rules in fresh launches on held-out sizes.
//
// Each claim is tested once, at the end, with Holm's correction over all that
// were selected. Stopping early only ever rejects a rule, so it cannot raise the
// chance of accepting a false one.
func (r *run) confirm(ctx context.Context, choices tuning.Choices, selected ruleSets, until time.Duration) (ruleSets, error) {
	var claims []collectives.Rules
	indexOf := func(claims []collectives.Rules, claim collectives.Rules) int {
		return slices.IndexFunc(claims, func(other collectives.Rules) bool { return slices.Equal(other, claim) })
	}
	for _, safety := range collectives.Levels() {
		for _, claim := range r.claims(selected[safety]) {
			if indexOf(claims, claim) < 0 {
				claims = append(claims, claim)
			}
		}
	}
	results := table{}
	open := slices.Clone(claims)
	for launch := 0; launch < maxConfirmLaunches && len(open) > 0; launch++ {
		trials := r.confirmation(slices.Concat(open...))
		cost := r.contestsCost(trials)
		if r.spent+cost > until {
			break
		}
		samples, faults, err := r.contests(ctx, Request{Phase: Confirm, Choices: choices, Trials: trials}, until+cost/2)
		if err != nil {
			return nil, err
		}
		r.drop(faults)
		results.add(launch, samples)
		open = slices.DeleteFunc(open, func(claim collectives.Rules) bool {
			futile := launch+1 >= minConfirmLaunches && r.claimGain(results, claim).Mean < math.Log(futileGain)
			return futile || slices.ContainsFunc(claim, func(rule collectives.Rule) bool { return r.dropped(rule.Op, rule.Candidate) })
		})
	}

	pValues := make([]float64, len(claims))
	for i, claim := range claims {
		pValues[i] = 1
		if indexOf(open, claim) >= 0 {
			pValues[i] = r.claimGain(results, claim).PPositive()
		}
	}
	accepted := stats.Holm(pValues, r.alpha)
	confirmed := ruleSets{}
	var safer collectives.Rules
	for _, safety := range collectives.Levels() {
		var own collectives.Rules
		for _, claim := range r.claims(selected[safety]) {
			if accepted[indexOf(claims, claim)] {
				own = append(own, r.trimmed(results, claim)...)
			}
		}
		confirmed[safety] = r.overlay(own, safer)
		safer = confirmed[safety]
	}
	return confirmed, nil
}

func (r *run) confirmation(rules collectives.Rules) []bench.Trial {
	var trials []bench.Trial
	for _, op := range r.ops {
		for _, bytes := range r.Plan.sizesOf(op, heldOutSizes(r.Scope)) {
			var candidates []collectives.Candidate
			for _, rule := range rules {
				if rule.Covers(op, bytes) && !slices.Contains(candidates, rule.Candidate) {
					candidates = append(candidates, rule.Candidate)
				}
			}
			trials = append(trials, r.contest(op, bytes, candidates)...)
		}
	}
	return trials
}

// claimGain estimates a claim's log gain, with one value from each launch.
func (r *run) claimGain(results table, claim collectives.Rules) stats.Estimate {
	byLaunch := map[int][]float64{}
	for _, rule := range claim {
		for _, bytes := range r.heldOut(rule) {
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
func (r *run) trimmed(results table, claim collectives.Rules) collectives.Rules {
	pieces, fine := claim, fineSizes(r.Scope)
	for _, rule := range claim {
		for _, bytes := range r.heldOut(rule) {
			if worstGain(results[entry{rule.Op, rule.Candidate}][bytes]) >= math.Log(tolerated(r.span(rule.Op, rule.Candidate))) {
				continue
			}
			cut := collectives.Rule{Op: rule.Op, FromBytes: bytes, ToBytes: bytes}
			if i, measured := slices.BinarySearch(fine, bytes); i > 0 && !measured {
				cut.FromBytes, cut.ToBytes = fine[i-1]+1, fine[i]-1
			}
			pieces = without(pieces, cut)
		}
	}
	return r.provable(pieces)
}

// overlay fills the gaps between a level's own rules with a safer level's.
func (r *run) overlay(own, safer collectives.Rules) collectives.Rules {
	for _, rule := range own {
		safer = without(safer, rule)
	}
	rules := r.provable(slices.Concat(own, safer))
	slices.SortFunc(rules, inOrder)
	return rules
}
