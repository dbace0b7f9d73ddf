package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// offers are the candidates of the collectives that have any.
type offers map[collectives.Op][]collectives.Offer

// span returns how much of a collective a candidate takes.
func (o offers) span(op collectives.Op, candidate collectives.Candidate) collectives.Span {
	if i := o.position(op, candidate); i >= 0 {
		return o[op][i].Span
	}
	return collectives.Confined
}

// position returns where a candidate stands among the library's offers.
func (o offers) position(op collectives.Op, candidate collectives.Candidate) int {
	return slices.IndexFunc(o[op], func(offer collectives.Offer) bool { return offer.Candidate == candidate })
}

// tolerated is the least gain that a candidate may have on a size. One that is
// not confined cannot leave a size to the default, and is timed in launches apart
// from the default's, with their noise.
func tolerated(span collectives.Span) float64 {
	const unconfined = 0.87
	if span == collectives.Confined {
		return harmless
	}
	return unconfined
}

// claims groups rules that stand or fall together: each confined rule alone,
// and a collective's others as one.
func (o offers) claims(rules collectives.Rules) (claims []collectives.Rules) {
	isBound := func(rule collectives.Rule) bool { return o.span(rule.Op, rule.Candidate) != collectives.Confined }
	for _, rule := range rules {
		if i := slices.IndexFunc(claims, func(c collectives.Rules) bool { return c[0].Op == rule.Op && isBound(c[0]) }); i >= 0 && isBound(rule) {
			claims[i] = append(claims[i], rule)
		} else {
			claims = append(claims, collectives.Rules{rule})
		}
	}
	return claims
}

// batches splits trials into launches. The first has the default and the candidates that
// it can switch to. Each other has, for a cell, one candidate that it is deployed with.
func (o offers) batches(trials []bench.Trial) [][]bench.Trial {
	batches := make([][]bench.Trial, 1)
	var apart []bench.Trial
	for _, trial := range trials {
		if i := o.position(trial.Op, trial.Candidate); i < 0 || o[trial.Op][i].Span == collectives.Confined && !o[trial.Op][i].AtStart {
			batches[0] = append(batches[0], trial)
		} else {
			apart = append(apart, trial)
		}
	}
	// In the library's order, so that a race which is cut short has whole curves.
	slices.SortStableFunc(apart, func(a, b bench.Trial) int { return o.position(a.Op, a.Candidate) - o.position(b.Op, b.Candidate) })
	for _, trial := range apart {
		clashes := func(other bench.Trial) bool {
			takesAll := o.span(trial.Op, trial.Candidate) == collectives.Whole || o.span(other.Op, other.Candidate) == collectives.Whole
			return other.Op == trial.Op && other.Candidate != trial.Candidate && (other.Bytes == trial.Bytes || takesAll)
		}
		i := 1
		for i < len(batches) && slices.ContainsFunc(batches[i], clashes) {
			i++
		}
		if i == len(batches) {
			batches = append(batches, nil)
		}
		batches[i] = append(batches[i], trial)
	}
	return batches
}

func (o offers) cost(t target, trials []bench.Trial) time.Duration {
	return t.costs.launch(trials) + time.Duration(len(o.batches(trials))-1)*t.costs.overhead
}

// time runs trials of candidates, in as many launches as their spans need.
func (o offers) time(ctx context.Context, t target, request Request, until time.Duration) (
	samples []bench.Sample, faults []fault, err error,
) {
	batches := o.batches(request.Trials)
	order := t.random.Perm(len(batches))
	if request.Phase == Race {
		// The default first, or nothing would have a yardstick. Screening many
		// candidates must leave time to race the best.
		slices.Sort(order)
	}
	last := t.spent + portion(until-t.spent, screenApartShare)
	for n, i := range order {
		if n > 0 && t.spent+t.costs.overhead > until || n > mostApart && t.spent > last {
			if n > mostApart {
				t.lacked("This library needs a launch for each candidate, and the budget did not cover all.")
			}
			break
		}
		run := t.persevere
		if request.Trials = batches[i]; i > 0 {
			run = t.timeApart
		}
		more, bad, err := run(ctx, request, until)
		if err != nil {
			return nil, nil, err
		}
		samples, faults = append(samples, more...), append(faults, bad...)
	}
	return samples, faults, nil
}

// timeApart runs trials under rules that give each its candidate. If the rules keep
// the launch from starting, it halves them to find the candidate that does.
func (t target) timeApart(ctx context.Context, request Request, until time.Duration) ([]bench.Sample, []fault, error) {
	request.Choices.Rules = rulesFor(request.Trials)
	samples, faults, err := t.persevere(ctx, request, until)
	i := slices.IndexFunc(faults, func(f fault) bool { return f.Task == "" })
	if err != nil || i < 0 {
		return samples, faults, err
	}
	if len(request.Trials) == 1 {
		faults[i].Trial = request.Trials[0]
		return nil, faults, nil
	}
	samples, faults = nil, nil
	for half := range slices.Chunk(request.Trials, (len(request.Trials)+1)/2) {
		if request.Trials = slices.DeleteFunc(slices.Clone(half), doomedBy(faults)); len(request.Trials) > 0 && t.spent < until {
			more, bad, err := t.timeApart(ctx, request, until)
			if err != nil {
				return nil, nil, err
			}
			samples, faults = append(samples, more...), append(faults, bad...)
		}
	}
	return samples, faults, nil
}

// Past mostApart launches, a pass may take only screenApartShare of the race.
const mostApart, screenApartShare = 8, 0.6

// rulesFor returns rules under which each trial runs its candidate.
func rulesFor(trials []bench.Trial) (rules collectives.Rules) {
	for _, trial := range trials {
		rules = append(rules, collectives.Rule{Op: trial.Op, FromBytes: trial.Bytes, ToBytes: trial.Bytes, Candidate: trial.Candidate})
	}
	slices.SortFunc(rules, inOrder)
	return rules
}
