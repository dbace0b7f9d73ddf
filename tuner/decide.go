package tuner

import (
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
	if v.withdrawal != "" {
		t.note("%s", v.withdrawal)
		return Withdraws
	}
	var better, worse bool
	for _, safety := range collectives.Levels() {
		fresh, old := v.measured.of(v.passed[safety]), v.measured.of(current.Level(safety).Choices)
		gain := fresh.gain(old, t.differing(fresh.choices, old.choices))
		better = better || gain.PPositive() < replaceAlpha && gain.Mean > math.Log(minGain)
		worse = worse || loses(gain)
	}
	if better && !worse {
		return Better
	}
	return NotBetter
}
