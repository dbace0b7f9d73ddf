// Package tuner runs a sweep as a row of phases: plan, protocols, race, choose,
// confirm, verify, decide and merge. Each returns what it found for the next to use.
//
// Selecting and proving are kept apart. Whatever looks best among many noisy
// candidates looks better than it is, so nothing is kept on the launches or the
// sizes that chose it.
package tuner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/collectives"
)

// falseAlarmRate is the chance that a sweep changes anything on a machine where
// nothing can be gained. Layouts share it, and so do rules and protocols.
const falseAlarmRate = 0.01

// A Plan says what to measure.
type Plan struct {
	// Layouts come most important first.
	Layouts []Layout `json:"layouts"`
	// Flexible lets the budget decide: later layouts may be left out, and one
	// may be added where the winners change with the rank count.
	Flexible bool `json:"flexible"`
	// Demand is what jobs run, which a flexible plan serves. Without it, all its layouts count alike.
	Demand []Demand      `json:"demand,omitempty"`
	Scope  Scope         `json:"scope"`
	Budget time.Duration `json:"budget_ns"`
	// NodeMemory caps the sizes. Zero is no cap.
	NodeMemory      int64   `json:"node_memory_bytes"`
	MaxLoss         float64 `json:"max_loss"`
	MaxEager        int     `json:"max_eager"`
	AllowLowerEager bool    `json:"allow_lower_eager"`
	AssumeFarCores  bool    `json:"assume_far_cores"`
	// Exhaustive races every candidate on every size in every pass, with no help
	// from the models.
	Exhaustive bool `json:"exhaustive"`
	// Shortlist, unless it is nil, names the only algorithms to race.
	Shortlist collectives.Rules   `json:"shortlist"`
	Deny      collectives.Denials `json:"deny"`
	// Focus, unless it is nil, narrows the scope to the cells that one program uses.
	Focus []Focus `json:"focus,omitempty"`
	// Riskiest, if set, is the level that riskier ones are held to.
	Riskiest collectives.Safety `json:"riskiest,omitempty"`
	// Recheck only verifies again what is current for the layouts.
	Recheck bool   `json:"recheck"`
	Seed    uint64 `json:"seed"`
}

// A Sweep is a plan and the means to carry it out.
type Sweep struct {
	Plan    Plan
	Machine Machine
	Library Library
	// Vet, if set, says whether a candidate runs as itself on any rank count. The files
	// that are merged for the counts between the layouts are then verified too.
	Vet func(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)
	// Current is what is published now, for any layouts.
	Current []Result
	// Progress, if set, is told of each launch and of the time spent before it.
	Progress func(Request, time.Duration)
}

// A BudgetError says that the budget cannot pay for verification.
type BudgetError struct{ Budget, Enough time.Duration }

func (e BudgetError) Error() string {
	return fmt.Sprintf("a budget of %s is too small to verify anything, so nothing was published: "+
		"use --budget %s or more, or fewer sizes, collectives or layouts", e.Budget, e.Enough)
}

// Run measures, and returns a verified result for each layout.
func (s Sweep) Run(ctx context.Context) ([]Result, error) {
	targets, err := planLayouts(ctx, newRunner(s.Machine, s.Plan.Seed, s.Progress), s.Plan, s.Library)
	if err != nil {
		return nil, err
	}
	var results []Result
	end := s.Plan.Budget - s.mergeReserve(targets)
	for i, t := range targets {
		until := t.spent + portion(end-t.spent, float64(t.unit())/float64(totalUnit(targets[i:])))
		result, err := tune(ctx, t, s.current(t.layout), until)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.layout, err)
		}
		results = append(results, result)
	}
	first := targets[0]
	if layout, ok := switchingLayout(results); ok && mayAddLayout(targets) && end-first.spent > ampleLaunches*first.unit() {
		t, err := pilot(ctx, first.runner, s.Plan, s.Library, layout)
		var result Result
		if t.alpha = first.alpha; err == nil {
			result, err = tune(ctx, t, s.current(layout), end)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layout, err)
		}
		results = append(results, result)
	}
	return results, s.verifyMerges(ctx, first.runner, results)
}

// current returns what is published for a layout, if anything.
func (s Sweep) current(layout Layout) *Result {
	if i := slices.IndexFunc(s.Current, func(c Result) bool { return c.Layout == layout }); i >= 0 {
		return &s.Current[i]
	}
	return nil
}

// tune takes one layout through the phases of docs/method.md, by the time until.
func tune(ctx context.Context, t target, current *Result, until time.Duration) (Result, error) {
	if t.plan.Recheck {
		return recheck(ctx, t, current, until)
	}
	verifyFrom := until - max(portion(until-t.spent, verifyShare), verifyLaunches*t.unit())

	limits, err := tuneProtocols(ctx, t, t.spent+portion(verifyFrom-t.spent, protocolShare), verifyFrom)
	if err != nil {
		return Result{}, err
	}
	raced, err := race(ctx, t, limits, verifyFrom)
	if err != nil {
		return Result{}, err
	}
	t.failures = raced.Failures
	chosen := chooseRules(t, raced)
	confirmed, err := confirm(ctx, t, limits.settings, raced.offers, chosen, verifyFrom, until-verifyLaunches*t.unit())
	if err != nil {
		return Result{}, err
	}
	t.failures = confirmed.failures
	verified, err := verify(ctx, t, draft{limits, raced.offers, confirmed.rules, confirmed.times}, incumbent(t, current), until)
	if err != nil {
		return Result{}, err
	}
	result := t.result(decide(t, verified, current))
	result.Crossings, result.Paths, result.Curves = limits.crossings, raced.Paths, raced.Curves
	return result, nil
}

func (t target) result(levels []Level, standing Standing) Result {
	return Result{
		Layout: t.layout, Scope: t.scope, Oversubscribed: t.oversubscribed,
		Levels: levels, Standing: standing, Failures: t.failures, Notes: *t.notes,
	}
}
