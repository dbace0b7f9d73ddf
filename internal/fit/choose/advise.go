package choose

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
)

// lossWeight is how much more a loss counts than a gain of the same size. A
// site forgives a missed gain sooner than a slower program.
const lossWeight = 2

// outlook returns the log gain to expect of a candidate on any cell.
//
// Each measured rank count has a say, by the inverse square of its distance in
// octaves of ranks and of size. One that did not try the candidate says that it
// gains nothing. Beyond the last count, the others may lower what it says but
// not raise it: a gain that has faded by then is not coming back.
func outlook(family []tuning.Result, op collectives.Op, candidate collectives.Candidate, ranks, bytes int) float64 {
	// So small that a measurement of the very cell outweighs all others.
	const noDistance = 1e-6
	sum, weights, ceiling := 0.0, 0.0, math.Inf(1)
	for i, result := range family {
		curve := result.Curve(op, candidate)
		nearest, logGain := min(max(bytes, result.Scope.MinBytes), result.Scope.MaxBytesOf(op)), 0.0
		if n := len(curve.Points); n > 0 {
			nearest = min(max(bytes, curve.Points[0].Bytes), curve.Points[n-1].Bytes)
			point, _ := curve.At(nearest)
			logGain = math.Log(point.Gain / handicap(op, candidate, result.Ranks, ranks, bytes))
		}
		rankOctaves, sizeOctaves := math.Log2(float64(ranks)/float64(result.Ranks)), math.Log2(float64(bytes+1)/float64(nearest+1))
		weight := 1 / (rankOctaves*rankOctaves + sizeOctaves*sizeOctaves + noDistance)
		// A gain is not carried beyond the sizes that a candidate was tried on, where
		// others were.
		if nearest != bytes && result.Scope.Holds(op, bytes) {
			logGain, weight = min(logGain, 0), 1/(rankOctaves*rankOctaves+noDistance)
		}
		if i == 0 && ranks < result.Ranks || i == len(family)-1 && ranks > result.Ranks {
			ceiling = logGain
		}
		sum, weights = sum+weight*min(logGain, lossWeight*logGain), weights+weight
	}
	return min(sum/weights, ceiling)
}

// handicap returns by how much a candidate may do worse on a rank count than
// its times on a measured one suggest. Many algorithms need extra steps beside
// a power of two, and the formulas say how many.
func handicap(op collectives.Op, candidate collectives.Candidate, measured, ranks, bytes int) float64 {
	return max(1, unevenness(op, candidate, bytes, ranks)/unevenness(op, candidate, bytes, measured))
}

// unevenness is a formula's cost over its trend between the powers of two on both
// sides, for start-ups or for bytes, at the worst of some counts within one octave.
func unevenness(op collectives.Op, candidate collectives.Candidate, bytes int, counts ...int) float64 {
	low, worst := powerBelow(counts[0]), 1.0
	if slices.Max(counts) == low {
		return worst
	}
	for _, line := range []model.Hockney{{Alpha: 1}, {Beta: 1}} {
		network := line.Network()
		cost := func(ranks int) float64 {
			micros, _ := collectives.Cost(network, op, candidate, ranks, bytes)
			return micros
		}
		if first, last := cost(low), cost(2*low); first > 0 {
			for _, ranks := range counts {
				worst = max(worst, cost(ranks)/tuning.Blend(first, last, tuning.Share(low, ranks, 2*low)))
			}
		}
	}
	return worst
}
