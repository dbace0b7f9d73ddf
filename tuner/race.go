package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/model"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A heat says who stays in for one pass: at each cell and safety level, the
// best few that are not clearly slower than the default.
type heat struct {
	best    int
	minGain float64
}

// heats follow the screening of all candidates.
var heats = []heat{{4, 0.9}, {3, 0.97}, {3, 1}, {2, 1.01}, {2, 1.02}, {2, 1.02}, {2, 1.02}}

const (
	// screenShare is the part of the race's time that screening may take.
	screenShare = 0.4
	// slowCandidate is how much longer than the default an untried one takes.
	slowCandidate = 1.4
	// refinements is how many passes add sizes at the switching points.
	refinements = 3
)

// race times the candidates, interleaved in a few launches, into r.Curves.
func (r *run) race(ctx context.Context, choices tuning.Choices, ops []collectives.Op, until time.Duration) error {
	results := table{}
	trials := r.screening(ops, portion(until-r.spent, screenShare))
	sizes := map[collectives.Op][]int{}
	for pass := 0; ; pass++ {
		samples, faults, err := r.persevere(ctx, Request{Phase: Race, Choices: choices, Trials: trials}, until)
		if err != nil {
			return err
		}
		r.drop(faults)
		results.add(pass, samples)
		r.Curves = r.curves(results, ops, choices)
		if pass == len(heats) {
			return nil
		}

		for _, op := range ops {
			switch {
			case pass == 0:
				sizes[op] = fineSizes(r.Scope)
			case pass <= refinements:
				sizes[op] = r.refined(op, sizes[op])
			}
		}
		trials = r.heat(ops, sizes, heats[pass])
		if pass == 0 && 2*r.costs.launch(trials) > until-r.spent {
			for _, op := range ops {
				sizes[op] = coarseSizes(r.Scope)
			}
			trials = r.heat(ops, sizes, heats[pass])
		}
		// A pass that the time cuts short loses only its largest sizes.
		if len(trials) == 0 || r.spent+max(r.costs.launch(trials)/2, 2*r.costs.overhead) > until {
			return nil
		}
	}
}

// screening returns trials of every candidate, on as many of the coarse sizes
// as the time allows. The larger sizes go only to those that promise well.
func (r *run) screening(ops []collectives.Op, allowance time.Duration) []bench.Trial {
	var trials []bench.Trial
	for i, bytes := range coarseSizes(r.Scope) {
		more := slices.Clone(trials)
		for _, op := range ops {
			if op == collectives.Barrier && i > 0 {
				continue
			}
			var candidates []collectives.Candidate
			for _, offer := range r.Library.Offers(op, r.Ranks) {
				if offer.MinBytes <= bytes {
					candidates = append(candidates, offer.Candidate)
				}
			}
			more = append(more, r.contest(op, sizesOf(op, []int{bytes})[0], candidates)...)
		}
		if i > 1 && portion(r.costs.launch(more)-r.costs.overhead, slowCandidate) > allowance {
			break
		}
		trials = more
	}
	return trials
}

// contest returns trials of the default and some candidates, in random order.
func (r *run) contest(op collectives.Op, bytes int, candidates []collectives.Candidate) []bench.Trial {
	if len(candidates) == 0 {
		return nil
	}
	trials := []bench.Trial{r.timing(op, bytes, collectives.Candidate{})}
	for _, candidate := range candidates {
		trials = append(trials, r.timing(op, bytes, candidate))
	}
	r.random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	return trials
}

// heat returns one pass's trials, smallest sizes first.
func (r *run) heat(ops []collectives.Op, sizes map[collectives.Op][]int, h heat) []bench.Trial {
	var trials []bench.Trial
	for _, op := range ops {
		var paths []path
		for _, safety := range collectives.Levels() {
			paths = append(paths, r.path(op, safety))
		}
		for _, bytes := range sizesOf(op, sizes[op]) {
			candidates := r.contenders(op, bytes, h)
			// The winners so far stay in, so that a rule rests on measurements.
			for _, p := range paths {
				for _, winner := range p.around(bytes) {
					if !winner.IsDefault() && winner.MinBytes <= bytes && !slices.Contains(candidates, winner.Candidate) {
						candidates = append(candidates, winner.Candidate)
					}
				}
			}
			trials = append(trials, r.contest(op, bytes, candidates)...)
		}
	}
	slices.SortStableFunc(trials, func(a, b bench.Trial) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return trials
}

func (r *run) contenders(op collectives.Op, bytes int, h heat) []collectives.Candidate {
	type prospect struct {
		collectives.Offer
		gain float64
	}
	var prospects []prospect
	base := r.Curve(op, collectives.Candidate{})
	for _, curve := range r.Curves {
		if curve.Op == op && !curve.IsDefault() && curve.MinBytes <= bytes {
			if gain := expectedGain(curve, base, bytes); gain >= h.minGain {
				prospects = append(prospects, prospect{curve.Offer, gain})
			}
		}
	}
	slices.SortStableFunc(prospects, func(a, b prospect) int { return cmp.Compare(b.gain, a.gain) })
	var candidates []collectives.Candidate
	taken := map[collectives.Safety]int{}
	for _, p := range prospects {
		if taken[p.Safety] < h.best {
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

// expectedGain reads a gain off a curve. Beyond the curve's end it follows the
// lines through the last points, as a slow starter may have the better slope.
func expectedGain(curve, base tuning.Curve, bytes int) float64 {
	n := len(curve.Points)
	if point, ok := curve.At(bytes); ok {
		return point.Gain
	} else if n == 0 {
		return 1
	} else if n == 1 || bytes < curve.Points[0].Bytes {
		return curve.Points[0].Gain
	}
	from, to := curve.Points[n-2].Bytes, curve.Points[n-1].Bytes
	ours, ok := line(curve, base, from, to)
	theirs, baseOK := line(base, base, from, to)
	if !ok || !baseOK {
		return curve.Points[n-1].Gain
	}
	return theirs.Micros(bytes) / ours.Micros(bytes)
}

// line fits a candidate's time between two sizes. Its times are taken as the
// default's over its gains, so that all candidates stand at one core distance.
func line(curve, base tuning.Curve, from, to int) (model.Hockney, bool) {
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

// curves returns the curves of the default and of every candidate still in.
func (r *run) curves(results table, ops []collectives.Op, choices tuning.Choices) []tuning.Curve {
	var curves []tuning.Curve
	for _, op := range ops {
		for _, offer := range append([]collectives.Offer{{Safety: collectives.Reproducible}}, r.Library.Offers(op, r.Ranks)...) {
			if r.dropped(op, offer.Candidate) || r.dropped(op, collectives.Candidate{}) {
				continue
			}
			e := entry{op, offer.Candidate}
			curve := tuning.Curve{Op: op, Offer: offer, Points: results.points(e)}
			for i, point := range curve.Points {
				if r.mayLoseWhenFar(offer.Candidate, choices, point.Bytes, results[e][point.Bytes]) {
					curve.Points[i].Gain = min(point.Gain, 1)
				}
			}
			curves = append(curves, curve)
		}
	}
	return curves
}

// mayLoseWhenFar reports whether a candidate cuts a large message into eager
// segments and was timed only on near cores. That is a raised eager limit by
// other means, and like one it wins when near and loses when far.
func (r *run) mayLoseWhenFar(c collectives.Candidate, choices tuning.Choices, bytes int, pairings []pairing) bool {
	limit := r.Library.EagerLimit(protocols.SharedMemory)
	for _, setting := range choices.Protocols {
		if setting.Transport == protocols.SharedMemory {
			limit = setting.EagerLimit
		}
	}
	onlyNear := !slices.ContainsFunc(pairings, func(p pairing) bool { return p.distance != protocols.Near })
	return r.Plan.AssumeFarCores && onlyNear && r.Nodes() == 1 && c.SegmentBytes > 0 && c.SegmentBytes < limit && bytes > limit
}
