package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
)

const (
	minConfirmLaunches, ampleConfirmLaunches = 3, 6
	// After usualConfirmLaunches it goes on only while some gain has a standard error over noisyGain.
	usualConfirmLaunches, maxConfirmLaunches, noisyGain = 32, 128, 0.03
	// futileGain is the gain below which a rule is given up on.
	futileGain = 1.015
	// confirmLeniency times the layout's false-alarm rate is spent here. The rules must
	// gain again when they are verified, at deployedAlpha, which takes that factor back.
	confirmLeniency = 4
)

// A confirmation is the rules that passed, the times that they passed on, and the
// failures with any new ones.
type confirmation struct {
	rules    ruleSets
	times    table
	failures []Failure
}

// confirm tests the selected rules in fresh launches on held-out sizes.
//
// Each claim is tested once, at the end, with a correction over all that
// were selected. Giving up on one early only rejects it, so that cannot raise the
// chance of accepting a false one.
//
// It aims to end by until, and goes on to latest if fewer launches could prove nothing.
func confirm(ctx context.Context, t target, settings Settings, o offers, selected ruleSets, until, latest time.Duration) (
	confirmation, error,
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
	alpha := confirmLeniency * t.alpha
	fewest := stats.FewestRounds(alpha / float64(max(len(claims), 1)))
	launch := 0
	for ; launch < maxConfirmLaunches && len(open) > 0; launch++ {
		trials := confirmingTrials(t, slices.Concat(open...))
		cost := o.cost(t, trials)
		isNoisy := func(claim collectives.Rules) bool { return claimGain(t, results, claim).StdErr > noisyGain }
		end := until
		if enough := t.spent + cost*time.Duration(fewest-launch); enough <= latest {
			end = max(until, enough)
		}
		if t.spent+cost > end || launch >= usualConfirmLaunches && !slices.ContainsFunc(open, isNoisy) {
			break
		}
		samples, faults, err := o.time(ctx, t, Request{Phase: Confirm, Choices: settings.Choices(), Trials: trials}, end+cost/2)
		if err != nil {
			return confirmation{}, err
		}
		t.drop(faults)
		results.add(launch, samples)
		open = slices.DeleteFunc(open, func(claim collectives.Rules) bool {
			gain := claimGain(t, results, claim)
			futile := launch+1 >= minConfirmLaunches && gain.Mean+gain.StdErr/2 < math.Log(futileGain)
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
	accepted := stats.Discoveries(pValues, alpha)
	if launch < fewest && len(open) > 0 && !slices.Contains(accepted, true) {
		t.lacked("The budget left too few launches to confirm any rule.")
	}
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
	return confirmation{confirmed, results, t.failures}, nil
}

func confirmingTrials(t target, rules collectives.Rules) []bench.Trial {
	var trials []bench.Trial
	for _, op := range t.ops() {
		for _, bytes := range t.sizesOf(op, heldOutSizes(t.scope)) {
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

// claimGain estimates a claim's log gain on its held-out sizes.
func claimGain(t target, results table, claim collectives.Rules) stats.Estimate {
	var cells []stats.Cell
	for _, rule := range claim {
		for _, bytes := range t.heldOut(rule) {
			c := stats.Cell{Weight: 1}
			for _, p := range results[entry{rule.Op, rule.Candidate}][bytes] {
				c.Baseline = append(c.Baseline, stats.Observation{Round: p.launch, Time: p.baseMicros})
				c.Tuned = append(c.Tuned, stats.Observation{Round: p.launch, Time: p.micros})
			}
			if len(c.Tuned) >= 2 {
				cells = append(cells, c)
			}
		}
	}
	return stats.SpeedUp(cells...)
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
			pieces = pieces.Without(cut)
		}
	}
	return o.provable(t, pieces)
}

// overlay fills the gaps between a level's own rules with a safer level's.
func overlay(t target, o offers, own, safer collectives.Rules) collectives.Rules {
	for _, rule := range own {
		safer = safer.Without(rule)
	}
	rules := o.provable(t, slices.Concat(own, safer))
	slices.SortFunc(rules, inOrder)
	return rules
}
