package tuner

import (
	"maps"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

// An entry is a candidate for a collective.
type entry struct {
	op        collectives.Op
	candidate collectives.Candidate
}

// A pairing is a candidate's time beside the default's, taken moments apart in
// one launch. What makes a whole launch slow or fast cancels in the gain.
type pairing struct {
	launch   int
	distance protocols.Distance
	// micros is the candidate's time, and baseMicros the default's.
	micros, baseMicros float64
}

// A table holds pairings by entry and size.
type table map[entry]map[int][]pairing

// add pairs each sample with the default's on the same cell and distance.
func (t table) add(launch int, samples []bench.Sample) {
	defaults := map[cell]bench.Sample{}
	for _, sample := range samples {
		if sample.Candidate.IsDefault() {
			defaults[cellOf(sample.Trial)] = sample
		}
	}
	for _, sample := range samples {
		base, paired := defaults[cellOf(sample.Trial)]
		distance, steady := sample.Distance()
		if baseDistance, baseSteady := base.Distance(); !paired || !steady || !baseSteady || distance != baseDistance {
			continue
		}
		e := entry{sample.Op, sample.Candidate}
		if t[e] == nil {
			t[e] = map[int][]pairing{}
		}
		t[e][sample.Bytes] = append(t[e][sample.Bytes], pairing{launch, distance, max(sample.Value, clockTick), max(base.Value, clockTick)})
	}
}

// points returns an entry's times, and its gains at the least kind distance.
func (t table) points(e entry) []Point {
	var points []Point
	for _, bytes := range slices.Sorted(maps.Keys(t[e])) {
		var micros []float64
		for _, p := range t[e][bytes] {
			micros = append(micros, p.micros)
		}
		points = append(points, Point{Bytes: bytes, Micros: stats.Median(micros), Gain: math.Exp(worstGain(t[e][bytes]))})
	}
	return points
}

// worstGain returns the median log gain at the distance where it is least. A race
// has too few launches for means, and only selects.
func worstGain(pairings []pairing) float64 {
	worst := math.Inf(1)
	for _, distance := range distances {
		var gains []float64
		for _, p := range pairings {
			if p.distance == distance {
				gains = append(gains, math.Log(p.baseMicros/p.micros))
			}
		}
		if len(gains) > 0 {
			worst = min(worst, stats.Median(gains))
		}
	}
	return worst
}

// curves returns the curves of the default and of every candidate still in.
func (r *racer) curves(results table, ops []collectives.Op) []Curve {
	var curves []Curve
	for _, op := range ops {
		for _, offer := range append([]collectives.Offer{{Safety: collectives.Reproducible}}, r.candidates(op)...) {
			if r.hasFailed(op, collectives.Candidate{}) {
				continue
			}
			e := entry{op, offer.Candidate}
			curve := Curve{Op: op, Offer: offer, Points: results.points(e)}
			for i, point := range curve.Points {
				if r.mayLoseWhenFar(offer.Candidate, point.Bytes, results[e][point.Bytes]) {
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
func (r *racer) mayLoseWhenFar(c collectives.Candidate, bytes int, pairings []pairing) bool {
	limit := r.found.eagerLimit(protocols.SharedMemory)
	onlyNear := !slices.ContainsFunc(pairings, func(p pairing) bool { return p.distance != protocols.Near })
	return r.plan.AssumeFarCores && onlyNear && r.layout.Nodes() == 1 && c.SegmentBytes > 0 && c.SegmentBytes < limit && bytes > limit
}
