// Package tuner runs a sweep: protocols, then collectives, then verification.
//
// Selecting and proving are kept apart. Whatever looks best among many noisy
// candidates looks better than it is, so nothing is kept on the launches or the
// sizes that chose it.
package tuner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// falseAlarmRate is the chance that a sweep changes anything on a machine where
// nothing can be gained. Layouts share it, and so do rules and protocols.
const falseAlarmRate = 0.01

// A Plan says what to measure.
type Plan struct {
	// Layouts come most important first.
	Layouts []tuning.Layout `json:"layouts"`
	// Flexible lets the budget decide: later layouts may be left out, and one
	// may be added where the winners change with the rank count.
	Flexible bool          `json:"flexible"`
	Scope    tuning.Scope  `json:"scope"`
	Budget   time.Duration `json:"budget_ns"`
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
	// Current is what is published now, for any layouts.
	Current []tuning.Result
	// Progress, if set, is told of each launch and of the time spent before it.
	Progress func(Request, time.Duration)
}

// A BudgetError says that the budget cannot pay for verification.
type BudgetError struct{ Budget, Enough time.Duration }

func (e BudgetError) Error() string {
	return fmt.Sprintf("a budget of %s is too small to verify anything, so nothing was published: "+
		"use --budget %s or more, or fewer sizes, collectives or layouts", e.Budget, e.Enough)
}

// state is what the layouts of a sweep share.
type state struct {
	Sweep
	random *rand.Rand
	spent  time.Duration
	// alpha is the false-alarm rate of one layout's rules, or of its protocols.
	alpha float64
}

func (s *state) left() time.Duration { return s.Plan.Budget - s.spent }

// Run measures, and returns a verified result for each layout.
func (sweep Sweep) Run(ctx context.Context) ([]tuning.Result, error) {
	if len(sweep.Plan.Layouts) == 0 {
		return nil, errors.New("the plan has no layout")
	}
	s := &state{Sweep: sweep, random: rand.New(rand.NewPCG(sweep.Plan.Seed, 0))}
	runs, err := s.pilotLayouts(ctx)
	if err != nil {
		return nil, err
	}
	mayAddLayout := s.Plan.Flexible && len(runs) > 1
	shares := len(runs)
	if mayAddLayout {
		shares++
	}
	s.alpha = falseAlarmRate / 2 / float64(shares)

	var results []tuning.Result
	for i, r := range runs {
		if err := r.tune(ctx, s.spent+portion(s.left(), float64(r.unit())/float64(totalUnit(runs[i:])))); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Layout, err)
		}
		results = append(results, r.Result)
	}
	if layout, ok := switchingLayout(results); ok && mayAddLayout && s.left() > ampleLaunches*runs[0].unit() {
		r, err := s.pilot(ctx, layout)
		if err == nil {
			err = r.tune(ctx, s.Plan.Budget)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layout, err)
		}
		results = append(results, r.Result)
	}
	return results, nil
}

// pilotLayouts learns what the layouts cost, and keeps those that can be paid for.
func (s *state) pilotLayouts(ctx context.Context) ([]*run, error) {
	var runs []*run
	for i, layout := range s.Plan.Layouts {
		if i > 0 && s.Plan.Flexible && s.left() < ampleLaunches*(totalUnit(runs)+runs[i-1].unit()) {
			runs[0].note("The budget covered %d of the %d layouts that fit these hosts; --budget %s would cover all.",
				i, len(s.Plan.Layouts), roundUp(s.spent+(ampleLaunches+2)*runs[0].unit()*time.Duration(len(s.Plan.Layouts))))
			break
		}
		r, err := s.pilot(ctx, layout)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layout, err)
		}
		runs = append(runs, r)
		unit := totalUnit(runs)
		if !s.Plan.Flexible {
			unit = unit * time.Duration(len(s.Plan.Layouts)) / time.Duration(len(runs))
		}
		if s.left() < fewestLaunches*unit {
			return nil, BudgetError{s.Plan.Budget, roundUp(s.spent + enoughLaunches*unit)}
		}
	}
	return runs, nil
}

// tune fills in one layout's result by the time until.
func (r *run) tune(ctx context.Context, until time.Duration) error {
	if r.Plan.Recheck {
		return r.recheck(ctx, until)
	}
	verifyFrom := until - max(portion(until-r.spent, verifyShare), verifyLaunches*r.unit())
	settings, err := r.tuneProtocols(ctx, r.spent+portion(verifyFrom-r.spent, protocolShare), verifyFrom)
	if err != nil {
		return err
	}
	rules, err := r.tuneRules(ctx, settings, verifyFrom)
	if err != nil {
		return err
	}
	return r.verify(ctx, draft{settings, rules}, until)
}
