package tuner

import (
	"fmt"
	"math"

	"switchpoint/collectives"
)

// replaceAlpha is how sure it must be that a new result beats the current one.
const replaceAlpha = 0.01

// decide sums up each level, and says whether it replaces what is current. It launches nothing.
func decide(t target, v verification, current *Result) (levels []Level, _ Standing) {
	for _, safety := range collectives.Levels() {
		levels = append(levels, Level{Safety: safety, Choices: v.passed[safety], Verified: verdictOn(t, v.measured, v.passed[safety])})
	}
	return levels, standing(t, v, current)
}

// incumbent returns the current result if it covers the same cells, and so can be compared with.
func incumbent(t target, current *Result) *Result {
	if current != nil && current.Scope.Covers(t.scope) && t.scope.Covers(current.Scope) {
		return current
	}
	return nil
}

// standing compares the passed choices with what is published. A tie keeps the
// current tuning, so that users' settings do not change every night.
func standing(t target, v verification, current *Result) Standing {
	switch {
	case current == nil:
		return First
	case !t.scope.Covers(current.Scope):
		return Narrower
	case incumbent(t, current) == nil:
		return Wider
	}
	if reason := withdrawal(t, v.measured, *current); reason != "" {
		t.note("%s", reason)
		return Withdraws
	}
	var better, worse bool
	for _, safety := range collectives.Levels() {
		fresh, old := v.measured.of(v.passed[safety]), v.measured.of(current.Level(safety).Choices)
		gain := fresh.gain(old, differing(fresh.choices, old.choices))
		better = better || gain.PPositive() < replaceAlpha && gain.Mean > math.Log(minGain)
		worse = worse || loses(gain)
	}
	if better && !worse {
		return Better
	}
	return NotBetter
}

// withdrawal says why the current result can no longer stand, or returns "".
func withdrawal(t target, m measurements, current Result) string {
	for _, level := range current.Levels {
		if reason := whyNot(t, m.of(level.Choices), m.base()); reason != "" {
			return fmt.Sprintf("The current %s tuning is withdrawn: %s.", level.Safety, reason)
		}
	}
	return ""
}

// whyNot returns why published choices can no longer stand, or "".
func whyNot(t target, old, base *configuration) string {
	for _, s := range old.choices.Protocols {
		if s.EagerLimit > t.plan.MaxEager || s.EagerLimit < s.DefaultLimit && !t.plan.AllowLowerEager {
			return "the configuration no longer allows its eager limit"
		}
	}
	for _, rule := range old.choices.Rules {
		if algorithm := (collectives.Algorithm{Op: rule.Op, Name: rule.Algorithm}); t.plan.Deny.Deny(algorithm) {
			return fmt.Sprintf("it uses %s, which is denied", algorithm)
		}
		if t.hasFailed(rule.Op, rule.Candidate) {
			return fmt.Sprintf("it uses %s %s, which now fails", rule.Op, rule.Candidate)
		}
	}
	d, _ := findDefect(t, old, base)
	return d.text
}
