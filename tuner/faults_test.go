package tuner

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

func TestASiteThatStartsNothingIsToldSo(t *testing.T) {
	for _, from := range []int{0, 30} {
		m := gainful(1)
		m.startFails = func(number int, _ Request) bench.Failure {
			if number >= from {
				return bench.Hung
			}
			return ""
		}
		_, err := Sweep{Plan: simulatedPlan(1), Machine: m, Library: m}.Run(t.Context())
		if stuck, ok := errors.AsType[*StartError](err); !ok || stuck.Failure != bench.Hung || stuck.Layout != pair {
			t.Errorf("from launch %d: %v", from, err)
		}
	}
}

func TestAPassingFaultInALaunchIsBlamedOnNothing(t *testing.T) {
	for launch := 1; launch < 80; launch += 3 {
		m := gainful(1)
		m.fails = func(c call, _ bench.Trial) string {
			if len(m.requests) == launch && c.op == collectives.Bcast && c.bytes > 100 {
				return []string{"hung", "crashed"}[launch%2]
			}
			return ""
		}
		if r := m.sweep(t, simulatedPlan(1))[0]; len(r.Failures) > 0 || bcastChoice(r, collectives.Strict, 5000) != "c" {
			t.Errorf("in launch %d: %q", launch, r.Notes)
		}
	}
}

func TestACandidateThatFailsOnlyNowAndThenIsDropped(t *testing.T) {
	m := gainful(2)
	m.fails = func(c call, _ bench.Trial) string {
		if c.op == collectives.Bcast && c.algorithm == "c" && len(m.requests)%4 == 0 {
			return "crashed"
		}
		return ""
	}
	if r := m.sweep(t, simulatedPlan(2))[0]; len(r.Failures) != 1 || bcastChoice(r, collectives.Fast, 5000) == "c" {
		t.Errorf("%q", r.Notes)
	}
}

func TestAHangThatOutlastsTheRaceLeavesTheOthersToBeMeasured(t *testing.T) {
	for seed := range uint64(5) {
		m, plan := gainful(seed), simulatedPlan(seed)
		plan.Budget = 40 * time.Second
		m.fails = func(c call, _ bench.Trial) string {
			if c.op == collectives.Allreduce && c.algorithm == "a" {
				return "hung"
			}
			return ""
		}
		r := m.sweep(t, plan)[0]
		if len(r.Curve(collectives.Bcast, collectives.Candidate{Algorithm: "c"}).Points) < 2 {
			t.Errorf("seed %d: %q", seed, r.Notes)
		}
	}
}

func TestWhatTheDefaultFailsTooWithdrawsNothing(t *testing.T) {
	current := gainful(1).sweep(t, simulatedPlan(1))[0]
	m, plan := gainful(3), simulatedPlan(3)
	plan.Recheck = true
	m.fails = func(c call, _ bench.Trial) string {
		if c.op == collectives.Alltoall && c.phase != Pilot {
			return "hung"
		}
		return ""
	}
	if r := m.sweep(t, plan, current)[0]; r.Standing != Holds || m.spent > plan.Budget/2 {
		t.Errorf("%s after %s: %q", r.Standing, m.spent, r.Notes)
	}
}

func crashesUnder(algorithm string) func(int, Request) bench.Failure {
	return func(_ int, request Request) bench.Failure {
		if slices.ContainsFunc(request.Choices.Rules, func(r collectives.Rule) bool { return r.Op == collectives.Bcast && r.Algorithm == algorithm }) {
			return bench.Crashed
		}
		return ""
	}
}

func TestRulesThatKeepJobsFromStartingAreWithdrawn(t *testing.T) {
	current := gainful(1).sweep(t, simulatedPlan(1))[0]
	m := gainful(4)
	m.startFails = crashesUnder("c")
	r := m.sweep(t, simulatedPlan(4), current)[0]
	if r.Standing != Withdraws || changesAnything(r) || !hasNote(r, "crashed while starting") {
		t.Errorf("%s: %q", r.Standing, r.Notes)
	}
}

func TestTheCandidateThatKeepsALaunchFromStartingIsFound(t *testing.T) {
	m, plan := gainful(5), simulatedPlan(5)
	m.span, m.startFails, plan.Budget = collectives.Whole, crashesUnder("a"), 3*time.Minute
	r := m.sweep(t, plan)[0]
	if len(r.Failures) != 1 || r.Failures[0].Op != collectives.Bcast || r.Failures[0].Algorithm != "a" ||
		!strings.Contains(r.Failures[0].Cause, "starting") || bcastChoice(r, collectives.Strict, 5000) != "c" {
		t.Errorf("%v: %q", r.Failures, r.Notes)
	}
}
