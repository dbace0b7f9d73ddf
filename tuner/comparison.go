package tuner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// A Duel times the collectives on two machines that differ only in their settings.
type Duel struct {
	// Plan gives the layout, the scope, the budget and the seed.
	Plan            Plan
	Baseline, Tuned Machine
	// Precision is how far to either side of the gain its interval may reach.
	Precision float64
	Progress  func(Request, time.Duration)
}

// Run alternates the machines until the interval is tight or the budget ends. It
// also reports whether the layout had more ranks than cores.
func (d Duel) Run(ctx context.Context) (finding tuning.Finding, oversubscribed bool, err error) {
	s := &state{Sweep: Sweep{Plan: d.Plan, Machine: d.Baseline, Progress: d.Progress}, random: rand.New(rand.NewPCG(d.Plan.Seed, 0))}
	r, err := s.pilot(ctx, d.Plan.Layouts[0])
	if err != nil {
		return finding, false, err
	}
	if len(r.Failures) > 0 {
		f := r.Failures[0]
		return failedOn(0, fault{bench.Trial{Op: f.Op, Bytes: f.Bytes}, f.Cause}, 0), r.Oversubscribed, nil
	}
	finding, err = d.alternate(ctx, r)
	return finding, r.Oversubscribed, err
}

func (d Duel) alternate(ctx context.Context, r *run) (tuning.Finding, error) {
	machines, arms := []Machine{d.Baseline, d.Tuned}, []*arm{newArm(tuning.Choices{}), newArm(tuning.Choices{})}
	trials, start := r.timings(r.ops, heldOutSizes(r.Scope)), r.spent
	var gain stats.Estimate
	pairs, cost := 0, 2*r.unit()
	for ; !gain.IsTight(pairs, d.Precision) && time.Duration(max(1, stats.FewestPairs-pairs))*cost <= r.left(); pairs++ {
		for _, side := range r.random.Perm(len(arms)) {
			r.Machine = machines[side]
			launch, err := r.attempt(ctx, Request{Phase: Compare, Trials: trials}, d.Plan.Budget+cost)
			if err != nil {
				return tuning.Finding{}, err
			}
			samples, faults := split(launch, trials)
			if len(faults) > 0 {
				return failedOn(side, faults[0], pairs), nil
			}
			arms[side].record(pairs, samples)
		}
		gain, cost = arms[1].gain(arms[0], isCollective), (r.spent-start)/time.Duration(pairs+1)
	}
	if pairs < stats.FewestPairs || !gain.Known() {
		return tuning.Finding{}, fmt.Errorf("a budget of %s is too small to compare anything: use --budget %s or more, or fewer sizes or collectives",
			d.Plan.Budget, roundUp(start+2*time.Duration(max(pairs, stats.FewestPairs))*cost))
	}
	finding := tuning.Found(gain, pairs, gain.IsTight(pairs, d.Precision))
	finding.Collectives = r.against(arms[1], arms[0])
	finding.Collectives.Gain = finding.Gain
	return finding, nil
}

func failedOn(side int, f fault, pairs int) tuning.Finding {
	return tuning.Finding{Outcome: tuning.Failed, Pairs: pairs,
		Failure: fmt.Sprintf("on the %s side, %s of %s %s", []string{"baseline", "tuned"}[side], f.Op, units.Bytes(f.Bytes), f.cause)}
}
