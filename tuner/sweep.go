// Package tuner runs a sweep as a row of phases: plan, knobs, race, choose,
// confirm, verify, decide and merge. Each returns what it found for the next to use.
//
// Selecting and proving are kept apart. Whatever looks best among many noisy
// candidates looks better than it is, so nothing is kept on the launches or the
// sizes that chose it.
package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// falseAlarmRate is the chance that a sweep changes anything on a machine where
// nothing can be gained. Layouts share it, and so do rules and knobs.
const falseAlarmRate = 0.01

// A Plan says what to measure.
type Plan struct {
	// Layouts come most important first.
	Layouts []Layout `json:"layouts"`
	// Flexible lets the budget decide which layouts are measured, and how deeply: those that
	// serve the most of the demand, given what is current. It may add some that the hosts hold.
	Flexible bool `json:"flexible"`
	// Demand is what jobs run, which a flexible plan serves. Without it, all its layouts count alike.
	Demand []Demand `json:"demand,omitempty"`
	// Reach is how many times their nodes the largest layouts may serve. Up to 1 they serve none beyond them.
	Reach float64 `json:"reach,omitempty"`
	// Nodes, if set, is how many hosts a flexible plan may share out among layouts that run side by side.
	Nodes int `json:"nodes,omitempty"`
	// Extend has a flexible plan spend nothing on verifying again what is current.
	Extend bool          `json:"extend,omitempty"`
	Scope  Scope         `json:"scope"`
	Budget time.Duration `json:"budget_ns"`
	// NodeMemory caps the sizes. Zero is no cap.
	NodeMemory      int64   `json:"node_memory_bytes"`
	MaxLoss         float64 `json:"max_loss"`
	MaxEager        int     `json:"max_eager"`
	AllowLowerEager bool    `json:"allow_lower_eager"`
	AssumeFarCores  bool    `json:"assume_far_cores"`
	// Knobs are the parameters to try beside the eager limits, the likeliest to gain first.
	Knobs []Knob `json:"knobs,omitempty"`
	// Exhaustive races every candidate on every size in every pass, with no help
	// from the models.
	Exhaustive bool `json:"exhaustive"`
	// Shortlist, unless it is nil, names the only algorithms to race.
	Shortlist collectives.Rules   `json:"shortlist"`
	Deny      collectives.Denials `json:"deny"`
	// Focus, unless it is nil, narrows the scope to the cells that one program uses.
	Focus []Focus `json:"focus,omitempty"`
	// Replay is that program's pattern of point-to-point messages.
	Replay bench.Replay `json:"replay,omitempty"`
	// Riskiest, if set, is the level that riskier ones are held to.
	Riskiest collectives.Safety `json:"riskiest,omitempty"`
	// PerCall says that the rules will serve any job that has a communicator of their layout. Such a
	// job may get no knobs, so they are chosen under none, and verified under those of their layout.
	PerCall bool `json:"per_call,omitempty"`
	// Recheck only verifies again what is current, for as many of the layouts as the budget allows.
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
	// Verified name the merged choices that are published, which need no verifying again.
	Verified []string
	// Progress, if set, is told of each launch and of the time spent before it.
	Progress func(Request, time.Duration)
}

// A BudgetError says that the budget cannot pay for verification.
type BudgetError struct{ Budget, Enough time.Duration }

func (e BudgetError) Error() string {
	return fmt.Sprintf("a budget of %s is too small to verify anything, so nothing was published: "+
		"use --budget %s or more, or fewer sizes, collectives or layouts", e.Budget, e.Enough)
}

// A Summary is what a sweep found and took.
type Summary struct {
	Results []Result
	Spent   time.Duration
	// Advised, if set, is the budget with which another sweep would do what this one left undone.
	// The last result's last note says so too, unless the plan has a focus.
	Advised time.Duration
}

// Run measures, and returns a verified result for each layout that it took.
func (s Sweep) Run(ctx context.Context) ([]Result, error) {
	summary, err := s.Summarise(ctx)
	return summary.Results, err
}

func (p Plan) riskiest() collectives.Safety { return cmp.Or(p.Riskiest, collectives.Fast) }

// climbs reports whether there is a choice of layouts.
func (p Plan) climbs() bool { return p.Flexible && !p.Recheck && len(p.Layouts) > 1 }

// Summarise is Run, with more said of the sweep as a whole.
func (s Sweep) Summarise(ctx context.Context) (Summary, error) {
	if s.Plan.climbs() {
		return s.climb(ctx)
	}
	if s.Plan.Recheck {
		s.Plan.Layouts = s.affordable()
	}
	r := newRunner(s.Machine, s.Plan.Seed, s.Progress)
	targets, err := planLayouts(ctx, r, s.Plan, s.Library)
	if err != nil {
		return Summary{}, err
	}
	var summary Summary
	var timed []paced
	end := s.Plan.Budget - s.reserveFor(targets)
	for i, t := range targets {
		until := t.spent + portion(end-t.spent, float64(t.unit())/float64(totalUnit(targets[i:])))
		var result Result
		if s.Plan.Recheck {
			result, err = recheck(ctx, t, resultFor(s.Current, t.layout), t.spent+portion(until-t.spent, recheckLayoutShare), until)
		} else {
			t.guides, t.given = s.Current, knobsOf(summary.Results).On(t.layout)
			result, err = tune(ctx, t, s.current(t.layout), until)
		}
		// A recheck that does not fit is left for another night, unless none did.
		if _, isShort := errors.AsType[BudgetError](err); isShort && s.Plan.Recheck && (len(summary.Results) > 0 || i < len(targets)-1) {
			continue
		} else if err != nil {
			return Summary{}, fmt.Errorf("%s: %w", t.layout, err)
		}
		summary.Results, timed = append(summary.Results, result), append(timed, paced{t.layout, t.scope, t.pace()})
	}
	short, err := s.verifyMerges(ctx, r, summary.Results, timed, 0)
	if summary.Spent = r.spent; short || slices.ContainsFunc(targets, func(t target) bool { return *t.short }) {
		summary.Advised = max(s.Plan.nextBudget(), roundUp(ampleLaunches*totalUnit(targets)))
	}
	// A program's budget has to pay for more than the sweep.
	if summary.Advised > 0 && !s.Plan.isForOneProgram() {
		summary = summary.advising("Some steps ran out of time: sweep again with --budget %s.", summary.Advised)
	}
	return summary, err
}

// knobsOf returns the knobs of the first results to have any for a transport. Later layouts
// take them over, since only rules that were found under the same knobs can share a file.
func knobsOf(results []Result) (knobs Settings) {
	for _, result := range results {
		knobs = append(knobs, result.Level(collectives.Fast).Knobs.Where(func(s Setting) bool {
			return !slices.ContainsFunc(knobs, func(other Setting) bool { return other.Transport == s.Transport })
		})...)
	}
	return knobs
}

// current returns what a layout is served, if anything.
func (s Sweep) current(layout Layout) *Result {
	if own := resultFor(s.Current, layout); own != nil {
		return own
	}
	return s.servedTo(layout)
}

// tune takes one layout through the phases of docs/method.md, by the time until.
func tune(ctx context.Context, t target, current *Result, until time.Duration) (Result, error) {
	verifyFrom := until - t.verifyingTime(until-t.spent)

	found, err := tuneKnobs(ctx, t, t.spent+portion(verifyFrom-t.spent, t.knobShare()), verifyFrom)
	if err != nil {
		return Result{}, err
	}
	var raced raceResult
	d := draft{parameters: found}
	if t.failures, err = d.findRules(ctx, t, verifyFrom, until-verifyLaunches*t.unit(), func(t *target, under parameters, until time.Duration) (offers, ruleSets, error) {
		latest, err := race(ctx, *t, under, until)
		// A riskier level's race may have had no time.
		if t.failures = latest.Failures; len(latest.Curves) > 0 || len(raced.Curves) == 0 {
			raced = latest
		}
		return latest.offers, chooseRules(*t, latest), err
	}); err != nil {
		return Result{}, err
	}
	verified, err := verify(ctx, t, d, incumbent(t, current), beforeFloods(t, found.settings, until))
	if err != nil {
		return Result{}, err
	}
	levels, standing := decide(t, Searched, verified, current)
	err = measureFloods(ctx, t, levels)
	result := t.result(Searched, levels, standing)
	result.Crossings, result.Screened, result.Paths, result.Curves = found.crossings, found.screened, raced.Paths, raced.Curves
	return result, err
}

func (t target) result(depth Depth, levels []Level, standing Standing) Result {
	return Result{
		Layout: t.layout, Scope: t.scope, Oversubscribed: t.oversubscribed, Affinity: t.affinity,
		Levels: levels, Standing: standing, Failures: t.failures, Notes: *t.notes, Depth: depth, Pace: t.pace(),
	}
}
