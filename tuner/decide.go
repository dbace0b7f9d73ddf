package tuner

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/collectives"
)

// replaceAlpha is how sure it must be that a new result beats the current one.
const replaceAlpha = 0.01

// decide sums up each level, and says whether it replaces what is current. It launches nothing.
func decide(t target, depth Depth, v verification, current *Result) (levels []Level, _ Standing) {
	for _, safety := range collectives.Levels() {
		levels = append(levels, Level{Safety: safety, Choices: v.passed[safety], Verified: verdictOn(t, v, v.passed[safety])})
	}
	return levels, standing(t, depth, v, current)
}

// unmeasured is the standing of what a layout gets from merged files, when that stands in for its result.
const unmeasured Standing = "unmeasured"

// incumbent returns the current result if all of its cells are timed, and so it can be compared with.
func incumbent(t target, current *Result) *Result {
	if current != nil && t.scope.Covers(current.Scope) {
		return current
	}
	return nil
}

// standing compares the passed choices with what is published. A tie keeps the
// current tuning, so that users' settings do not change every night.
func standing(t target, depth Depth, v verification, current *Result) Standing {
	isEmpty := !slices.ContainsFunc(collectives.Levels(), func(safety collectives.Safety) bool { return !v.passed[safety].IsEmpty() })
	switch {
	case current == nil && isEmpty && *t.short:
		return Inconclusive
	case current == nil:
		return First
	case incumbent(t, current) == nil:
		return Narrower
	case v.withdrawal != "":
		t.note("%s", v.withdrawal)
		return Withdraws
	}
	// A result that adds layouts, cells or depth need not be better, but must not take away a gain.
	var better, worse, takesAway, clearlyWorse bool
	for _, safety := range collectives.Levels() {
		fresh, old := v.measured.of(v.passed[safety]), v.measured.of(current.Level(safety).Choices)
		gain := fresh.gain(old, t.differing(fresh.choices, old.choices))
		better = better || gain.PPositive() < replaceAlpha && gain.Mean > math.Log(minGain)
		worse = worse || loses(gain)
		clearlyWorse = clearlyWorse || gain.PNegative() < replaceAlpha && gain.Mean < -math.Log(minGain) ||
			len(fresh.choices.Rules) == 0 && len(old.choices.Rules) > 0
		// Amended choices may have had their launches only after the incumbent's.
		isCompared := old.isMeasured() && fresh.gain(old, anyCell).Known()
		takesAway = takesAway || !fresh.choices.Equal(old.choices) && !old.choices.IsEmpty() && (!isCompared || gain.Mean < -math.Log(minGain))
	}
	isDeeper := quality[depth] > quality[cmp.Or(current.Depth, Searched)]
	// Under the partition's settings, its rules can merge with its neighbours'.
	settings := v.passed[collectives.Fast].Settings()
	joinsPartition := len(t.given) > 0 && settings.Equal(t.given) && !settings.Equal(current.Level(collectives.Fast).Settings())
	switch {
	case joinsPartition && !clearlyWorse && current.Standing != unmeasured:
		return Wider
	case takesAway && !better || worse:
	case current.Standing == unmeasured:
		return First
	case !current.Scope.Covers(t.scope), isDeeper && !*t.short:
		return Wider
	case better:
		return Better
	}
	return NotBetter
}
