package tuner

import (
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

func focused(seed uint64, focus ...Focus) Plan {
	plan := simulatedPlan(seed)
	plan.Focus, plan.Scope = focus, ScopeFor(focus)
	return plan
}

func TestSlowLargeCellsLeaveTimeToVerify(t *testing.T) {
	m := newSimulated(1)
	m.slowdown = func(c call) float64 { return 3000 * faster("a", 0.4)(c) }
	plan := focused(1, Focus{collectives.Bcast, 512 << 10, 1 << 20, 0.3})
	plan.Budget, plan.MaxEager = 30*time.Second, simulatedLimit
	if result := m.sweep(t, plan)[0]; len(result.Level(collectives.Strict).Rules) == 0 {
		t.Errorf("no rules; notes: %q", result.Notes)
	}
}

func TestOnlyLimitsThatMoveAProgramsCellsAreTried(t *testing.T) {
	m := newSimulated(2)
	m.slowdown = twoProtocols
	plan := focused(2, Focus{bench.Exchange, 64, 128, 0.3}, Focus{collectives.Bcast, 512 << 10, 1 << 20, 0.3})
	plan.MaxEager = 256 << 10
	m.sweep(t, plan)
	for _, request := range m.requests {
		if len(request.Choices.Protocols) > 0 || len(request.Trials) == 0 {
			t.Fatalf("a launch of %s had %d trials under %v", request.Phase, len(request.Trials), request.Choices.Protocols)
		}
	}
}

func TestMoreBudgetIsNotAdvisedWhileTimeIsLeft(t *testing.T) {
	var notes []string
	for seed := range uint64(60) {
		m := newSimulated(seed)
		m.slowdown = func(c call) float64 {
			if c.isEager() {
				return 0.93
			}
			return 1
		}
		plan := focused(seed, Focus{bench.Exchange, 4 << 10, 8 << 10, 0.5})
		plan.Budget = 10 * time.Minute
		notes = append(notes, m.sweep(t, plan)[0].Notes...)
	}
	if all := strings.Join(notes, "\n"); strings.Contains(all, "--budget") || !strings.Contains(all, "still in doubt") {
		t.Error(all)
	}
}
