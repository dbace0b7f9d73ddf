package tuner

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/stats"
	"switchpoint/internal/tuning"
)

const (
	minConfirmLaunches, ampleConfirmLaunches, maxConfirmLaunches = 3, 5, 16
	// futileGain is the gain below which a rule is given up on.
	futileGain = 1.015
)

// confirm tests the selected rules in fresh launches on held-out sizes.
//
// Each rule is tested once, at the end, with Holm's correction over all that
// were selected. Stopping early only ever rejects a rule, so it cannot raise the
// chance of accepting a false one.
func (r *run) confirm(ctx context.Context, choices tuning.Choices, selected ruleSets, until time.Duration) (ruleSets, error) {
	var claims collectives.Rules
	for _, safety := range collectives.Levels() {
		for _, rule := range selected[safety] {
			if !slices.Contains(claims, rule) {
				claims = append(claims, rule)
			}
		}
	}
	results := table{}
	open := slices.Clone(claims)
	for launch := 0; launch < maxConfirmLaunches && len(open) > 0; launch++ {
		trials := r.confirmation(open)
		cost := r.costs.launch(trials)
		if r.spent+cost > until {
			break
		}
		samples, faults, err := r.persevere(ctx, Request{Phase: Confirm, Choices: choices, Trials: trials}, until+cost/2)
		if err != nil {
			return nil, err
		}
		r.drop(faults)
		results.add(launch, samples)
		open = slices.DeleteFunc(open, func(rule collectives.Rule) bool {
			futile := launch+1 >= minConfirmLaunches && r.ruleGain(results, rule).Mean < math.Log(futileGain)
			return futile || r.dropped(rule.Op, rule.Candidate)
		})
	}

	pValues := make([]float64, len(claims))
	for i, rule := range claims {
		pValues[i] = 1
		if slices.Contains(open, rule) {
			pValues[i] = r.ruleGain(results, rule).PPositive()
		}
	}
	accepted := stats.Holm(pValues, r.alpha)
	confirmed := ruleSets{}
	var safer collectives.Rules
	for _, safety := range collectives.Levels() {
		var own collectives.Rules
		for _, rule := range selected[safety] {
			if accepted[slices.Index(claims, rule)] {
				own = append(own, r.trimmed(results, rule)...)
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
		for _, bytes := range sizesOf(op, heldOutSizes(r.Scope)) {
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

// ruleGain estimates a rule's log gain, with one value from each launch.
func (r *run) ruleGain(results table, rule collectives.Rule) stats.Estimate {
	byLaunch := map[int][]float64{}
	for _, bytes := range r.heldOut(rule) {
		for _, p := range results[entry{rule.Op, rule.Candidate}][bytes] {
			byLaunch[p.launch] = append(byLaunch[p.launch], p.logGain)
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

// trimmed cuts out of a rule the surroundings of any size at which it lost.
func (r *run) trimmed(results table, rule collectives.Rule) collectives.Rules {
	pieces := collectives.Rules{rule}
	fine := fineSizes(r.Scope)
	for _, bytes := range r.heldOut(rule) {
		if worstGain(results[entry{rule.Op, rule.Candidate}][bytes]) >= math.Log(harmless) {
			continue
		}
		cut := collectives.Rule{Op: rule.Op, FromBytes: bytes, ToBytes: bytes}
		if i, measured := slices.BinarySearch(fine, bytes); i > 0 && !measured {
			cut.FromBytes, cut.ToBytes = fine[i-1]+1, fine[i]-1
		}
		pieces = without(pieces, cut)
	}
	return r.provable(pieces)
}

// overlay fills the gaps between a level's own rules with a safer level's.
func (r *run) overlay(own, safer collectives.Rules) collectives.Rules {
	for _, rule := range own {
		safer = without(safer, rule)
	}
	rules := r.provable(slices.Concat(own, safer))
	slices.SortFunc(rules, func(a, b collectives.Rule) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.FromBytes, b.FromBytes))
	})
	return rules
}
