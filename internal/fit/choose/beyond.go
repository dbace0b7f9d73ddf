package choose

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/predict"
	"switchpoint/internal/tuning"
)

// steepestFade keeps the noise between two close rank counts from being taken for a trend.
const steepestFade = 2

// newExtrapolation chooses for a band beyond a family, from its two largest results.
func newExtrapolation(family []tuning.Result, b band, safety collectives.Safety, vet Vet) interpolation {
	second, largest := family[len(family)-2], family[len(family)-1]
	return interpolation{band: b, witnesses: []tuning.Result{largest, second}, safety: safety, vet: vet,
		risk: func(rule collectives.Rule) float64 {
			if !verifies(largest, safety, rule) {
				return math.Inf(1)
			}
			middle := (rule.FromBytes + rule.ToBytes) / 2
			fade := max(1, measuredGain(second, safety, rule, middle)/measuredGain(largest, safety, rule, middle))
			steps := min(tuning.Share(second.Ranks, b.high, largest.Ranks)-1, steepestFade)
			return max(math.Pow(fade, steps), Growth(family, rule, largest.Ranks, b.high))
		}}
}

// Growth returns how much faster a rule's cost grows from one rank count to another than
// that of the best algorithm, by formulas from a family's models. Without one it is infinite.
func Growth(family []tuning.Result, rule collectives.Rule, from, to int) float64 {
	for _, result := range slices.Backward(family) {
		formulas, fitted := predict.New(result, rule.Op, model.HockneyKind)
		if len(result.Paths) > 0 {
			formulas, fitted = predict.New(result, rule.Op, model.LogGPKind)
		}
		if !fitted {
			continue
		}
		overBest := func(ranks, bytes int) float64 {
			own, known := formulas.Formula(rule.Candidate, ranks, bytes)
			if !known {
				return math.NaN()
			}
			best := own
			for _, curve := range result.Curves {
				if other, known := formulas.Formula(curve.Candidate, ranks, bytes); known && curve.Op == rule.Op {
					best = min(best, other)
				}
			}
			return own / best
		}
		worst := max(1, overBest(to, rule.FromBytes)/overBest(from, rule.FromBytes), overBest(to, rule.ToBytes)/overBest(from, rule.ToBytes))
		if !math.IsNaN(worst) {
			return worst
		}
	}
	return math.Inf(1)
}
