package tuner

import (
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

func gainful(seed uint64) *simulated {
	m := newSimulated(seed)
	m.slowdown = faster("c", 0.6)
	return m
}

func TestARecheckIsCheapAndSteady(t *testing.T) {
	full := gainful(1)
	current := full.sweep(t, simulatedPlan(1))[0]
	for seed := range uint64(sweepsTried) {
		m, plan := gainful(seed), simulatedPlan(seed)
		plan.Recheck = true
		result := m.sweep(t, plan, current)[0]
		if level := result.Level(collectives.Strict); result.Standing != tuning.Holds || level.Verified.Gain.Ratio < 1.05 || m.spent > full.spent/4 {
			t.Fatalf("seed %d: %s after %s, where the sweep took %s", seed, result.Standing, m.spent, full.spent)
		}
	}
}

func TestARecheckWithdraws(t *testing.T) {
	current := gainful(1).sweep(t, simulatedPlan(1))[0]
	for want, change := range map[string]func(*simulated, *Plan){
		"of their speed": func(m *simulated, _ *Plan) { m.slowdown = faster("c", 1.5) },
		"is denied":      func(_ *simulated, p *Plan) { p.Deny = collectives.Denials{{Name: "c"}} },
		"only at fast":   func(m *simulated, _ *Plan) { m.risky = "c" },
	} {
		m, plan := gainful(2), simulatedPlan(2)
		plan.Recheck = true
		change(m, &plan)
		if result := m.sweep(t, plan, current)[0]; result.Standing != tuning.Withdraws || !result.Level(collectives.Fast).IsEmpty() || !hasNote(result, want) {
			t.Errorf("%s: %q", result.Standing, result.Notes)
		}
	}
}

func TestADeniedAlgorithmIsNeverRun(t *testing.T) {
	m, plan := gainful(1), simulatedPlan(1)
	plan.Deny = collectives.Denials{{Op: collectives.Bcast, Name: "c"}}
	result, c := m.sweep(t, plan)[0], collectives.Candidate{Algorithm: "c"}
	if len(result.Curve(collectives.Bcast, c).Points) > 0 || len(result.Curve(collectives.Alltoall, c).Points) == 0 {
		t.Error("it must be left out of bcast, and of bcast alone")
	}
}

// A size that the rules leave alone is slow whenever they are verified among
// the other sizes, as bad luck would have it, and is not when timed by itself.
func TestOneUnluckySizeDoesNotCostTheTuning(t *testing.T) {
	m, plan := newSimulated(1), simulatedPlan(1)
	unlucky := heldOutSizes(plan.Scope)[1]
	m.slowdown = func(c call) float64 {
		request := m.requests[len(m.requests)-1]
		switch {
		case c.bytes == unlucky && c.phase == Verify && !request.Choices.IsEmpty() && len(request.Trials) > len(plan.Scope.Collectives):
			return 1.4
		case c.bytes > 4096:
			return faster("c", 0.6)(c)
		case c.algorithm != "default":
			return 2
		}
		return 1
	}
	if result := m.sweep(t, plan)[0]; bcastChoice(result, collectives.Strict, 1<<16) != "c" {
		t.Errorf("%q", result.Notes)
	}
}
