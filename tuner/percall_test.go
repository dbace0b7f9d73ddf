package tuner

import (
	"slices"
	"testing"

	"switchpoint/collectives"
)

// alsoUnderALimit has c gain on all calls, and a raised eager limit gain too. Together they lose on allreduce.
func alsoUnderALimit(c call) float64 {
	factor := 1.0
	if c.bytes > simulatedLimit && c.isEager() {
		factor = 0.6
	}
	switch {
	case c.algorithm != "c":
		return factor
	case c.op == collectives.Allreduce && c.eagerLimit > simulatedLimit:
		return 1.5 * factor
	}
	return 0.6 * factor
}

func TestPerCallRulesAreChosenWithoutKnobsAndLoseOnlyThemselvesUnderThem(t *testing.T) {
	for seed := range uint64(5) {
		m, plan := newSimulated(seed), simulatedPlan(seed)
		m.slowdown, plan.PerCall = alsoUnderALimit, true
		level := m.sweep(t, plan)[0].Level(collectives.Strict)
		if len(level.Protocols) == 0 || level.Rules.Choice(collectives.Bcast, 5000).Algorithm != "c" || !level.Rules.Choice(collectives.Allreduce, 5000).IsDefault() {
			t.Fatalf("seed %d: %+v", seed, level.Choices)
		}
		if slices.ContainsFunc(m.requests, func(r Request) bool { return (r.Phase == Race || r.Phase == Confirm) && len(r.Choices.Protocols) > 0 }) {
			t.Errorf("seed %d: rules were chosen under a limit", seed)
		}
		// The correctness program runs under what is left.
		if !slices.ContainsFunc(m.requests, func(r Request) bool { return r.Phase == Checking && r.Choices.Equal(level.Choices) }) {
			t.Errorf("seed %d: it was not checked", seed)
		}
	}
}

func TestARuleThatLosesOnSkewedCountsIsTakenOut(t *testing.T) {
	m, plan := newSimulated(1), simulatedPlan(1)
	plan.PerCall, plan.Scope.Collectives = true, []collectives.Op{collectives.Allgatherv, collectives.Alltoallv}
	m.slowdown = func(c call) float64 {
		if c.algorithm != "c" {
			return 1
		} else if c.isStrained && c.op == collectives.Alltoallv {
			return 1.3
		}
		return 0.6
	}
	rules := m.sweep(t, plan)[0].Level(collectives.Strict).Rules
	if rules.Choice(collectives.Allgatherv, 5000).Algorithm != "c" || !rules.Choice(collectives.Alltoallv, 5000).IsDefault() {
		t.Error(rules)
	}
}
