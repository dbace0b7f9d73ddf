package tuner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// A Comparison times the collectives on two machines that differ only in their settings.
type Comparison struct {
	// Plan gives the layout, the scope, the budget and the seed.
	Plan            Plan
	Baseline, Tuned Machine
	// Precision is how far to either side of the gain its interval may reach.
	Precision float64
	Progress  func(Request, time.Duration)
}

// Duel is another name for Comparison.
type Duel = Comparison

// Run alternates the machines until the interval is tight or the budget ends. It
// also reports whether the layout had more ranks than cores.
func (c Comparison) Run(ctx context.Context) (finding Finding, oversubscribed bool, err error) {
	t, err := pilot(ctx, newRunner(c.Baseline, c.Plan.Seed, c.Progress), c.Plan, nil, c.Plan.Layouts[0])
	if err != nil {
		return finding, false, err
	}
	if len(t.failures) > 0 {
		f := t.failures[0]
		return tuning.FailedOn(0, fmt.Sprintf("%s of %s %s", f.Op, units.Bytes(f.Bytes), f.Cause), 0), t.oversubscribed, nil
	}
	finding, err = c.alternate(ctx, t)
	return finding, t.oversubscribed, err
}

func (c Comparison) alternate(ctx context.Context, t target) (Finding, error) {
	machines, sides := []Machine{c.Baseline, c.Tuned}, []*configuration{newConfiguration(Choices{}), newConfiguration(Choices{})}
	trials, start := t.timings(t.ops(), heldOutSizes(t.scope)), t.spent
	var gain stats.Estimate
	pairs, cost := 0, 2*t.unit()
	for ; !gain.IsTight(pairs, c.Precision) && time.Duration(max(1, stats.FewestPairs-pairs))*cost <= t.left(); pairs++ {
		for _, side := range t.random.Perm(len(sides)) {
			t.machine = machines[side]
			// Only starting is tried again. Whoever compares wants to know of a single hang.
			launch, err := t.start(ctx, Request{Phase: Compare, Trials: trials}, c.Plan.Budget+cost)
			if stuck, ok := errors.AsType[*StartError](err); ok {
				return tuning.FailedOn(side, fmt.Sprintf("the benchmark %s while starting", stuck.Failure), pairs), nil
			} else if err != nil {
				return Finding{}, err
			}
			o := outcomeOf(launch, trials)
			if len(o.left) > 0 {
				o.faults = append(o.faults, fault{Trial: o.left[0], cause: string(o.Failure)})
			}
			if len(o.faults) > 0 {
				f := o.faults[0]
				return tuning.FailedOn(side, fmt.Sprintf("%s of %s %s", f.Op, units.Bytes(f.Bytes), f.cause), pairs), nil
			}
			sides[side].record(pairs, o.Samples)
		}
		gain, cost = sides[1].gain(sides[0], isCollective), (t.spent-start)/time.Duration(pairs+1)
	}
	if pairs < stats.FewestPairs || !gain.Known() {
		return Finding{}, fmt.Errorf("a budget of %s is too small to compare anything: use --budget %s or more, or fewer sizes or collectives",
			c.Plan.Budget, roundUp(start+2*time.Duration(max(pairs, stats.FewestPairs))*cost))
	}
	finding := tuning.Found(gain, pairs, gain.IsTight(pairs, c.Precision))
	finding.Collectives = against(t, sides[1], sides[0])
	finding.Collectives.Gain = finding.Gain
	return finding, nil
}
