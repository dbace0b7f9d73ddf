package choose

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/predict"
	"switchpoint/internal/tuning"
)

// An Explainer explains one collective from a family of one or more results.
type Explainer struct {
	Family []tuning.Result
	Op     collectives.Op
	Safety collectives.Safety
	Vet    Vet
	// Deployed says that the results' rules decide wherever they reach.
	Deployed bool
	// Served, if set, are the rules that a layout which was not measured gets, on the grounds of ServedBasis.
	Served      *collectives.Rules
	ServedBasis Basis

	ranks        int
	below, above tuning.Result
	rules        collectives.Rules
	candidates   []collectives.Candidate
}

// Nearest returns the family that has most to say about a layout.
func Nearest(results []tuning.Result, layout tuning.Layout) []tuning.Result {
	distance := func(r tuning.Result) float64 {
		if layout.PPN == 0 {
			return -float64(r.PPN)
		}
		return math.Abs(math.Log(float64(r.PPN) / float64(layout.PPN)))
	}
	// With no ranks per node given, a result for the very rank count comes first.
	models := slices.DeleteFunc(slices.Clone(results), func(r tuning.Result) bool { return r.Ranks != layout.Ranks })
	if layout.PPN != 0 || len(models) == 0 {
		models = results
	}
	return Family(results, slices.MinFunc(models, func(a, b tuning.Result) int { return cmp.Compare(distance(a), distance(b)) }).PPN)
}

// Explain explains some sizes. What the layout leaves open is the family's largest.
func (x Explainer) Explain(layout tuning.Layout, sizes []int, id string) []Explanation {
	last := x.Family[len(x.Family)-1]
	x.ranks = cmp.Or(layout.Ranks, last.Ranks)
	own, asked := tuning.Packed(x.ranks, last.PPN), tuning.Packed(x.ranks, cmp.Or(layout.PPN, last.PPN))
	x.prepare()
	times := x.timer()
	var all []Explanation
	for _, size := range sizes {
		e := Explanation{Bytes: size, Op: x.Op, Safety: x.Safety, Layout: asked, Tuning: id}
		if !x.Op.HasSize() {
			size = 0
		}
		choice := x.choice(size)
		if e.Choice, e.Basis = times(choice, size), x.basis(choice, size); asked != own {
			e.Basis, e.Measured = Extrapolated, 0
		}
		if e.Applied = x.Deployed && e.Basis != Extrapolated; x.isServed(size) {
			e.Basis, e.Applied = x.ServedBasis, true
		}
		if ranked := slices.DeleteFunc(x.ranked(size), func(c collectives.Candidate) bool { return c == choice }); len(ranked) > 0 {
			e.RunnerUp = new(times(ranked[0], size))
		}
		e.SwitchBelow, e.SwitchAbove = x.switches(size, choice)
		all = append(all, e)
	}
	return all
}

// Advice returns the choices for a measured rank count at some sizes, as rules.
func (x Explainer) Advice(ranks int, sizes []int) (rules collectives.Rules) {
	x.ranks = ranks
	x.prepare()
	for _, bytes := range sizes {
		choice, last := x.choice(bytes), len(rules)-1
		if last >= 0 && rules[last].Candidate == choice {
			rules[last].ToBytes = bytes
		} else {
			rules = append(rules, collectives.Rule{Op: x.Op, FromBytes: bytes, ToBytes: bytes, Candidate: choice})
		}
	}
	return slices.DeleteFunc(rules, func(rule collectives.Rule) bool { return rule.IsDefault() })
}

// prepare finds the results on both sides of the rank count, and the candidates.
func (x *Explainer) prepare() {
	i, measured := slices.BinarySearchFunc(x.Family, x.ranks, func(r tuning.Result, ranks int) int { return r.Ranks - ranks })
	x.below, x.above = x.Family[max(i-1, 0)], x.Family[min(i, len(x.Family)-1)]
	switch {
	case x.Served != nil:
		x.rules = *x.Served
	case measured:
		x.below, x.rules = x.above, x.above.Level(x.Safety).Rules
	case x.below.Ranks < x.ranks && x.ranks < x.above.Ranks:
		x.rules = Between(x.below, x.above, x.ranks, x.Safety, x.Vet)
	}
	for _, result := range x.Family {
		for _, curve := range result.Curves {
			if curve.Op == x.Op && len(curve.Points) > 0 && !slices.Contains(x.candidates, curve.Candidate) {
				x.candidates = append(x.candidates, curve.Candidate)
			}
		}
	}
}

func (x Explainer) isWithin(bytes int) bool {
	return x.below.Ranks <= x.ranks && x.ranks <= x.above.Ranks && x.below.Scope.Holds(x.Op, bytes) && x.above.Scope.Holds(x.Op, bytes)
}

func (x Explainer) isServed(bytes int) bool {
	return x.Served != nil && x.above.Scope.Holds(x.Op, bytes)
}

func (x Explainer) basis(choice collectives.Candidate, bytes int) Basis {
	switch _, found := x.above.Curve(x.Op, choice).Find(bytes); {
	case !x.isWithin(bytes):
		return Extrapolated
	case found && x.above.Ranks == x.ranks:
		return Measured
	}
	return Interpolated
}

func (x Explainer) choice(bytes int) collectives.Candidate {
	if x.Deployed && x.isWithin(bytes) || x.isServed(bytes) {
		return x.rules.Choice(x.Op, bytes)
	}
	if ranked := x.ranked(bytes); len(ranked) > 0 {
		return ranked[0]
	}
	return collectives.Candidate{}
}

// ranked returns the candidates that may run on a size, best first. The default
// has a head start of the least gain that is worth a rule.
func (x Explainer) ranked(bytes int) []collectives.Candidate {
	scores := map[collectives.Candidate]float64{}
	ranked := slices.DeleteFunc(slices.Clone(x.candidates), func(c collectives.Candidate) bool {
		if c.IsDefault() {
			scores[c] = math.Log(MinGain)
			return false
		}
		scores[c] = outlook(x.Family, x.Op, c, x.ranks, bytes)
		offer, runs := x.Vet(x.Op, c, x.ranks)
		// Where this rank count was measured, only what it tried is in the running.
		_, tried := x.above.Curve(x.Op, c).At(bytes)
		return !tried && x.above.Ranks == x.ranks && x.isWithin(bytes) || !runs || !x.Safety.Allows(offer.Safety) || offer.MinBytes > bytes
	})
	slices.SortStableFunc(ranked, func(a, b collectives.Candidate) int { return cmp.Compare(scores[b], scores[a]) })
	return ranked
}

// timer returns a function that gives a candidate its times. Predictions start
// from the measured rank count that is nearest.
func (x Explainer) timer() func(collectives.Candidate, int) Choice {
	nearest := x.above
	if x.ranks*x.ranks < x.below.Ranks*x.above.Ranks {
		nearest = x.below
	}
	predictors := map[model.Kind]predict.Predictor{}
	for _, kind := range model.Kinds() {
		if predictor, ok := predict.New(nearest, x.Op, kind); ok {
			predictors[kind] = predictor
		}
	}
	return func(c collectives.Candidate, bytes int) Choice {
		predicted := func(kind model.Kind) (micros float64) {
			if predictor, ok := predictors[kind]; ok {
				micros, _ = predictor.Micros(c, x.ranks, bytes)
			}
			return micros
		}
		choice := Choice{Algorithm: c.Name(), SegmentBytes: c.SegmentBytes, Fanout: c.Fanout,
			Hockney: predicted(model.HockneyKind), LogP: predicted(model.LogPKind), LogGP: predicted(model.LogGPKind)}
		choice.Predicted = cmp.Or(choice.LogGP, choice.Hockney)
		curve := nearest.Curve(x.Op, c)
		point, known := curve.At(bytes)
		known = known && nearest.Ranks == x.ranks
		if _, found := curve.Find(bytes); found && known {
			choice.Measured = point.Micros
		}
		switch hasDefault := slices.Contains(x.candidates, collectives.Candidate{}); {
		case c.IsDefault() || !hasDefault:
		case known:
			choice.Gain = point.Gain
		default:
			choice.Gain = math.Exp(outlook(x.Family, x.Op, c, x.ranks, bytes))
		}
		return choice
	}
}
