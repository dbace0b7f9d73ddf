package tuner

import (
	"cmp"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/predict"
)

// hopeless is how many times the best formula's time a candidate's must be for
// it to be left out of a costly cell untried.
const hopeless = 1.6

// candidates returns the candidates to race.
func (r *racer) candidates(op collectives.Op) []collectives.Offer {
	return slices.DeleteFunc(slices.Clone(r.offers[op]), func(o collectives.Offer) bool {
		listed := slices.Contains(r.plan.Shortlist, collectives.Rule{Op: op, Candidate: collectives.Candidate{Algorithm: o.Algorithm}})
		denied := r.plan.Deny.Deny(collectives.Algorithm{Op: op, Name: o.Algorithm})
		tooRisky := !r.plan.riskiest().Allows(o.Safety)
		return r.plan.Shortlist != nil && !listed || tooRisky || denied || r.hasFailed(op, o.Candidate)
	})
}

// predictor returns the formulas under LogGP, calibrated on the race so far.
func (r raceResult) predictor(op collectives.Op) predict.Predictor {
	if len(r.Paths) == 0 || r.unguided {
		return predict.Predictor{}
	}
	predictor, _ := predict.New(r.Result, op, model.LogGPKind) // there are paths
	return predictor
}

// screenable returns the candidates to screen on a cell. Where a call is slow
// enough to cost time, formulas leave out those that no level would take.
func (r *racer) screenable(op collectives.Op, bytes int) []collectives.Candidate {
	offers := slices.DeleteFunc(r.candidates(op), func(o collectives.Offer) bool { return o.MinBytes > bytes })
	formulas := r.predictor(op)
	formula := formulas.Formula
	// A like layout has shown how far each formula is off.
	if guide := nearestWhere(r.guides, r.layout, func(g *Result) bool { return isLike(g.Layout, r.layout) && len(g.Paths) > 0 }); guide != nil && !r.unguided {
		calibrated, _ := predict.New(*guide, op, model.LogGPKind) // there are paths
		formula = calibrated.Micros
	}
	isCheap := r.costs.call(op, bytes) < minSlice/2
	var candidates []collectives.Candidate
	for _, offer := range offers {
		own, known := formula(offer.Candidate, r.layout.Ranks, bytes)
		if isCheap || !known || !slices.ContainsFunc(offers, func(rival collectives.Offer) bool {
			theirs, known := formula(rival.Candidate, r.layout.Ranks, bytes)
			return known && offer.Safety.Allows(rival.Safety) && own > hopeless*theirs
		}) {
			candidates = append(candidates, offer.Candidate)
		}
	}
	return candidates
}

// guidesWinners returns what won a cell on the nearest like layout, and has not been timed there on this one.
func (r *racer) guidesWinners(op collectives.Op, bytes int) (winners []collectives.Candidate) {
	guide := guideFor(r.guides, r.layout)
	for _, offer := range r.candidates(op) {
		_, isTimed := r.Curve(op, offer.Candidate).At(bytes)
		if guide != nil && !isTimed && offer.MinBytes <= bytes &&
			slices.ContainsFunc(guide.Levels, func(l Level) bool { return l.Rules.Choice(op, bytes) == offer.Candidate }) {
			winners = append(winners, offer.Candidate)
		}
	}
	return winners
}

// unpaired returns who has no time on any size yet, as when the cores' distance changed
// during each of its trials. Those that need a launch of their own are too dear to try again.
func (r *racer) unpaired(op collectives.Op, bytes int) []collectives.Candidate {
	return slices.DeleteFunc(r.screenable(op, bytes), func(c collectives.Candidate) bool {
		return len(r.Curve(op, c).Points) > 0 || r.offers.span(op, c) != collectives.Confined
	})
}

// survivors returns who stays in on a cell, by measured or predicted gain.
func (r *racer) survivors(op collectives.Op, bytes int, c cut) []collectives.Candidate {
	if r.plan.Exhaustive {
		return r.screenable(op, bytes)
	}
	type prospect struct {
		collectives.Offer
		gain float64
	}
	var prospects []prospect
	base := r.Curve(op, collectives.Candidate{})
	// Gains only rank the others until the default has been timed on a size, or
	// where it cannot be left in.
	_, isTimed := base.At(bytes)
	formulas := r.predictor(op)
	for _, curve := range r.Curves {
		if curve.Op == op && !curve.IsDefault() && curve.MinBytes <= bytes {
			if gain := expectedGain(formulas, curve, base, bytes); gain >= c.minGain || !isTimed || curve.Span == collectives.Gapless {
				prospects = append(prospects, prospect{curve.Offer, gain})
			}
		}
	}
	slices.SortStableFunc(prospects, func(a, b prospect) int { return cmp.Compare(b.gain, a.gain) })
	var candidates []collectives.Candidate
	taken := map[collectives.Safety]int{}
	for _, p := range prospects {
		if taken[p.Safety] < c.best {
			candidates = append(candidates, p.Candidate)
		}
		for _, safety := range collectives.Levels() {
			if safety.Allows(p.Safety) {
				taken[safety]++
			}
		}
	}
	return candidates
}

// expectedGain reads a gain off a curve. Beyond the curve's ends it asks the
// calibrated formula, or else follows the line through the last points, as a
// slow starter may have the better slope.
func expectedGain(formulas predict.Predictor, curve, base Curve, bytes int) float64 {
	if point, ok := curve.At(bytes); ok {
		return point.Gain
	}
	theirs, baseKnown := extended(base, base, bytes)
	ours, known := formulas.Micros(curve.Candidate, formulas.Ranks(), bytes)
	if !known {
		ours, known = extended(curve, base, bytes)
	}
	if !known || !baseKnown {
		return 1
	}
	return theirs / ours
}

// extended returns a candidate's time at a size, on the line of its nearest points.
func extended(curve, base Curve, bytes int) (float64, bool) {
	if point, ok := curve.At(bytes); ok || len(curve.Points) < 2 {
		return point.Micros, ok
	}
	i, _ := curve.Find(bytes)
	i = min(max(i, 1), len(curve.Points)-1)
	fit, ok := line(curve, base, curve.Points[i-1].Bytes, curve.Points[i].Bytes)
	return fit.Micros(bytes), ok
}

// line fits a candidate's time between two sizes. Its times are taken as the
// default's over its gains, so that all candidates stand at one core distance.
func line(curve, base Curve, from, to int) (model.Hockney, bool) {
	var points []model.Point
	for _, bytes := range []int{from, to} {
		point, ok := curve.At(bytes)
		reference, baseOK := base.At(bytes)
		if !ok || !baseOK {
			return model.Hockney{}, false
		}
		points = append(points, model.Point{Bytes: bytes, Micros: reference.Micros / point.Gain})
	}
	fit, err := model.FitHockney(points)
	return fit, err == nil
}
