package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// span returns how much of a collective a candidate takes.
func (r *run) span(op collectives.Op, candidate collectives.Candidate) collectives.Span {
	if i := r.position(op, candidate); i >= 0 {
		return r.offered[op][i].Span
	}
	return collectives.Confined
}

// position returns where a candidate stands among the library's offers.
func (r *run) position(op collectives.Op, candidate collectives.Candidate) int {
	return slices.IndexFunc(r.offered[op], func(o collectives.Offer) bool { return o.Candidate == candidate })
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
func (r *run) claims(rules collectives.Rules) (claims []collectives.Rules) {
	isBound := func(rule collectives.Rule) bool { return r.span(rule.Op, rule.Candidate) != collectives.Confined }
	for _, rule := range rules {
		if i := slices.IndexFunc(claims, func(c collectives.Rules) bool { return c[0].Op == rule.Op && isBound(c[0]) }); i >= 0 && isBound(rule) {
			claims[i] = append(claims[i], rule)
		} else {
			claims = append(claims, collectives.Rules{rule})
		}
	}
	return claims
}

// fillsScope reports whether one collective's rules leave no size of the scope out.
func (r *run) fillsScope(rules collectives.Rules) bool {
	sizes := r.Plan.sizesOf(rules[0].Op, fineSizes(r.Scope))
	left := collectives.Rules{{Op: rules[0].Op, FromBytes: sizes[0], ToBytes: sizes[len(sizes)-1]}}
	for _, rule := range rules {
		left = without(left, rule)
	}
	return len(left) == 0
}

// batches splits trials into launches. The first has the default and the confined
// candidates. Each other has, for a cell, one candidate that it is deployed with.
func (r *run) batches(trials []bench.Trial) [][]bench.Trial {
	batches := make([][]bench.Trial, 1)
	var apart []bench.Trial
	for _, t := range trials {
		if r.span(t.Op, t.Candidate) == collectives.Confined {
			batches[0] = append(batches[0], t)
		} else {
			apart = append(apart, t)
		}
	}
	// In the library's order, so that a race which is cut short has whole curves.
	slices.SortStableFunc(apart, func(a, b bench.Trial) int { return r.position(a.Op, a.Candidate) - r.position(b.Op, b.Candidate) })
	for _, t := range apart {
		clashes := func(other bench.Trial) bool {
			return other.Op == t.Op && other.Candidate != t.Candidate && (other.Bytes == t.Bytes || r.span(t.Op, t.Candidate) == collectives.Whole)
		}
		i := 1
		for i < len(batches) && slices.ContainsFunc(batches[i], clashes) {
			i++
		}
		if i == len(batches) {
			batches = append(batches, nil)
		}
		batches[i] = append(batches[i], t)
	}
	return batches
}

func (r *run) contestsCost(trials []bench.Trial) time.Duration {
	return r.costs.launch(trials) + time.Duration(len(r.batches(trials))-1)*r.costs.overhead
}

// contests runs trials of candidates, in as many launches as their spans need.
func (r *run) contests(ctx context.Context, request Request, until time.Duration) (samples []bench.Sample, faults []fault, err error) {
	batches := r.batches(request.Trials)
	order := r.random.Perm(len(batches))
	if request.Phase == Race {
		// The default first, or nothing would have a yardstick. Screening many
		// candidates must leave time to race the best.
		slices.Sort(order)
	}
	last := r.spent + portion(until-r.spent, screenApartShare)
	for n, i := range order {
		if n > 0 && r.spent+r.costs.overhead > until || n > mostApart && r.spent > last {
			if n > mostApart {
				r.note("This library needs a launch for each candidate, and the budget did not cover all; --budget %s would cover more.", roundUp(2*r.Plan.Budget))
			}
			break
		}
		request.Trials, request.Choices.Rules = batches[i], nil
		if i > 0 {
			request.Choices.Rules = rulesFor(batches[i])
		}
		more, bad, err := r.persevere(ctx, request, until)
		if err != nil {
			return nil, nil, err
		}
		samples, faults = append(samples, more...), append(faults, bad...)
	}
	return samples, faults, nil
}

// Past mostApart launches, a pass may take only screenApartShare of the race.
const mostApart, screenApartShare = 8, 0.6

// rulesFor returns rules under which each trial runs its candidate.
func rulesFor(trials []bench.Trial) (rules collectives.Rules) {
	for _, t := range trials {
		rules = append(rules, collectives.Rule{Op: t.Op, FromBytes: t.Bytes, ToBytes: t.Bytes, Candidate: t.Candidate})
	}
	slices.SortFunc(rules, inOrder)
	return rules
}

func inOrder(a, b collectives.Rule) int {
	return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.FromBytes, b.FromBytes))
}
