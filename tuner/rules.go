package tuner

import (
	"context"
	"maps"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// ruleSets holds the rules of each safety level.
type ruleSets map[collectives.Safety]collectives.Rules

// tuneRules races the algorithms under the protocol settings, and returns the
// rules that fresh launches confirm.
func (r *run) tuneRules(ctx context.Context, settings []protocols.Setting, until time.Duration) (ruleSets, error) {
	// One launch each for the reach and the models, two to race, and those that confirm.
	if until-r.spent < (minConfirmLaunches+2)*r.costs.overhead+2*r.unit() {
		r.note("The budget left no time to race algorithms; --budget %s would.",
			roundUp(enoughLaunches*r.unit()*time.Duration(len(r.Plan.Layouts))))
		return nil, nil
	}
	ops, err := r.reachable(ctx)
	if err != nil || len(ops) == 0 {
		return nil, err
	}
	choices := tuning.Choices{Protocols: settings}
	if err := r.measurePaths(ctx, choices); err != nil {
		return nil, err
	}
	// With too few launches even a large gain cannot be confirmed, so a tight
	// budget takes from the race first.
	left := until - r.spent
	raceTime := min(portion(left, raceShare), max(left-ampleConfirmLaunches*r.unit(), portion(left, raceShare/2)))
	if err := r.race(ctx, choices, ops, r.spent+raceTime); err != nil {
		return nil, err
	}
	selected := ruleSets{}
	for _, safety := range collectives.Levels() {
		for _, op := range ops {
			selected[safety] = append(selected[safety], r.provable(r.path(op, safety).rules())...)
		}
	}
	return r.confirm(ctx, choices, selected, until)
}

// reachable returns the collectives that have candidates which would really run.
// It asks the library itself, because which component runs depends on the layout.
func (r *run) reachable(ctx context.Context) ([]collectives.Op, error) {
	request := Request{Phase: Reach}
	for i, op := range r.ops {
		if op == bench.Exchange {
			continue
		}
		// Each has an odd size of its own, which the library's inner calls lack.
		bytes := sizeOf(op, (131+2*i)*bench.WordBytes)
		request.Choices.Rules = append(request.Choices.Rules, collectives.Rule{Op: op, FromBytes: bytes, ToBytes: bytes})
		request.Trials = append(request.Trials, bench.Trial{Task: bench.Try, Op: op, Bytes: bytes})
	}
	if len(request.Trials) == 0 {
		return nil, nil
	}
	launch, err := r.launch(ctx, request, r.Plan.Budget)
	if err != nil {
		return nil, err
	}
	if launch.Failure != "" {
		r.note("No algorithms were tuned: a launch %s under a rules file. Check that every host can read Switchpoint's home.", launch.Failure)
		return nil, nil
	}
	var reached []collectives.Op
	hidden := map[string][]collectives.Op{}
	r.offered = map[collectives.Op][]collectives.Offer{}
	for _, sample := range launch.Samples {
		obstacle, offers := r.Library.Obstacle(sample.Op, sample.Value == 1, launch.Messages)
		if obstacle == "" {
			offers = r.Library.Offers(sample.Op, r.Layout)
		} else {
			hidden[obstacle] = append(hidden[obstacle], sample.Op)
		}
		if r.offered[sample.Op] = offers; len(offers) > 0 {
			reached = append(reached, sample.Op)
		}
	}
	for _, obstacle := range slices.Sorted(maps.Keys(hidden)) {
		r.note("No rules for %v: %s.", hidden[obstacle], obstacle)
	}
	return reached, nil
}

// heldOut returns the sizes at which a rule can be put to the test.
func (r *run) heldOut(rule collectives.Rule) []int {
	return slices.DeleteFunc(r.Plan.sizesOf(rule.Op, heldOutSizes(r.Scope)), func(bytes int) bool { return !rule.Covers(rule.Op, bytes) })
}

// provable drops the claims that are too narrow to hold a size to test them on,
// and those that leave a gap which their span does not allow.
func (r *run) provable(rules collectives.Rules) (kept collectives.Rules) {
	for _, claim := range r.claims(rules) {
		testable := slices.ContainsFunc(claim, func(rule collectives.Rule) bool { return len(r.heldOut(rule)) > 0 })
		if testable && (r.span(claim[0].Op, claim[0].Candidate) == collectives.Confined || r.fillsScope(claim)) {
			kept = append(kept, claim...)
		}
	}
	return kept
}

// without returns what is left of rules when a range of one collective is cut out.
func without(rules collectives.Rules, cut collectives.Rule) collectives.Rules {
	var left collectives.Rules
	for _, rule := range rules {
		if rule.Op != cut.Op || rule.ToBytes < cut.FromBytes || rule.FromBytes > cut.ToBytes {
			left = append(left, rule)
			continue
		}
		below, above := rule, rule
		below.ToBytes, above.FromBytes = cut.FromBytes-1, cut.ToBytes+1
		for _, piece := range []collectives.Rule{below, above} {
			if piece.FromBytes <= piece.ToBytes {
				left = append(left, piece)
			}
		}
	}
	return left
}
