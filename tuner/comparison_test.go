package tuner

import (
	"context"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

func compare(t *testing.T, seed uint64, tuned func(*simulated)) tuning.Finding {
	t.Helper()
	baseline, other := newSimulated(seed), newSimulated(seed+1e6)
	baseline.farShare, other.farShare = 0.4, 0.4
	tuned(other)
	return compareOn(t, seed, baseline, other)
}

func compareOn(t *testing.T, seed uint64, baseline, other Machine) tuning.Finding {
	t.Helper()
	plan := simulatedPlan(seed)
	plan.Budget, plan.Scope.MaxBytes = 25*time.Second, 1024
	finding, _, err := Comparison{Plan: plan, Baseline: baseline, Tuned: other, Precision: 0.04}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return finding
}

// withSlowdown is the other side of a comparison on one machine, which shares its drift.
type withSlowdown struct {
	machine *simulated
	factor  float64
}

func (w withSlowdown) Launch(ctx context.Context, request Request) (bench.Launch, error) {
	launch, err := w.machine.Launch(ctx, request)
	for i := range launch.Samples {
		launch.Samples[i].Value *= w.factor
	}
	return launch, err
}

func TestAComparisonsConfidenceHolds(t *testing.T) {
	const comparisons = 200
	claims, early := 0, 0
	for seed := range uint64(comparisons) {
		finding := compare(t, seed, func(*simulated) {})
		if finding.Outcome != tuning.Unclear {
			claims++
		}
		if finding.Tight {
			early++
		}
	}
	t.Logf("simulated equal sides on drifting cores: %d of %d comparisons claimed a difference, and %d stopped early", claims, comparisons, early)
	if claims > comparisons/20 || early == 0 {
		t.Fail()
	}
}

func TestAComparisonFindsALossAndNeverTimesAFault(t *testing.T) {
	slower := compare(t, 1, func(m *simulated) { m.slowdown = faster("default", 1.5) })
	if slower.Outcome != tuning.Slower || slower.Collectives.Losses[0].Op != collectives.Bcast {
		t.Errorf("%+v", slower)
	}
	wrong := compare(t, 1, func(m *simulated) { m.fails = func(call, bench.Trial) string { return "wrong" } })
	if wrong.Outcome != tuning.Failed || wrong.Gain != nil || !strings.Contains(wrong.Failure, "tuned side") {
		t.Errorf("%+v", wrong)
	}
}
