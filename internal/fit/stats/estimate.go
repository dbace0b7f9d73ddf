// Package stats decides whether one thing is faster than another.
//
// The independent sample is the launch. Calls within a launch share its cores,
// pages and neighbours, so counting them would make noise look certain.
//
// What is estimated is the mean time, because that is what a job pays. No launch
// is clipped or dropped: a setting that is usually quick and now and then very
// slow is a slow setting.
package stats

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Estimate is a mean with Student's t uncertainty. The zero Estimate says
// nothing: one launch cannot tell its own noise.
type Estimate struct {
	Mean, StdErr, Freedom float64
	// Rounds is how many launches a side a speed-up rests on, or 0 for another mean.
	Rounds float64
}

// minStdErr keeps a few launches that happen to agree from proving anything.
const minStdErr = 1e-3

// Mean estimates the mean of independent values.
func Mean(values []float64) Estimate {
	if len(values) < 2 {
		return Estimate{}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	return Estimate{Mean: mean, StdErr: deviation / math.Sqrt(n), Freedom: n - 1}
}

// Known reports whether there was enough data to estimate anything.
func (e Estimate) Known() bool { return e.Freedom > 0 }

// Combine estimates a weighted sum of independent estimates, with Welch and
// Satterthwaite's degrees of freedom.
func Combine(parts []Estimate, weights []float64) Estimate {
	var mean, variance, spread, rounds float64
	for i, part := range parts {
		share := math.Pow(weights[i]*max(part.StdErr, math.SmallestNonzeroFloat32), 2)
		mean += weights[i] * part.Mean
		variance += share
		rounds += part.Rounds
		spread += share * share / part.Freedom
	}
	if len(parts) == 0 {
		return Estimate{}
	}
	return Estimate{mean, math.Sqrt(variance), variance * variance / spread, rounds}
}

// Pool joins estimates of one speed-up from separate rounds.
func Pool(parts ...Estimate) Estimate {
	parts = slices.DeleteFunc(slices.Clone(parts), func(e Estimate) bool { return !e.Known() })
	weights := make([]float64, len(parts))
	for i, part := range parts {
		weights[i] = part.Rounds
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return Combine(parts, weights)
}

// WithNoiseOf returns a speed-up with the mean noise of several, itself among them, that have one
// side in common. That side's launches tell nothing new, so only half of their freedom counts.
func (e Estimate) WithNoiseOf(all []Estimate) Estimate {
	var variance, freedom float64
	for _, other := range all {
		variance, freedom = variance+other.Freedom*other.Rounds*other.StdErr*other.StdErr, freedom+other.Freedom
	}
	if e.Known() {
		e.StdErr, e.Freedom = math.Sqrt(variance/freedom/e.Rounds), max(e.Freedom, freedom/2)
	}
	return e
}

// luck is the least p-value that a speed-up can have. Where times have two humps,
// one side is in the fast and the other in the slow one in a quarter of the rounds.
// If that happens in all, the spread shows nothing of it.
func (e Estimate) luck() float64 {
	if e.Rounds == 0 {
		return 0
	}
	return math.Pow(luckyRound, e.Rounds)
}

const luckyRound = 0.25

// FewestRounds returns how many rounds it takes until luck allows a p-value of alpha.
func FewestRounds(alpha float64) int { return int(math.Ceil(math.Log(alpha) / math.Log(luckyRound))) }

// Nominal returns the estimate without the allowance for luck. It serves to
// suspect a loss, and never to claim anything.
func (e Estimate) Nominal() Estimate {
	e.Rounds = 0
	return e
}

func (e Estimate) distribution() distuv.StudentsT {
	return distuv.StudentsT{Mu: e.Mean, Sigma: max(e.StdErr, minStdErr), Nu: e.Freedom}
}

// PPositive is the one-sided p-value of the claim that the mean is above zero.
func (e Estimate) PPositive() float64 {
	if !e.Known() {
		return 1
	}
	return max(e.distribution().CDF(0), e.luck())
}

// PNegative is the one-sided p-value of the claim that the mean is below zero.
func (e Estimate) PNegative() float64 {
	if !e.Known() {
		return 1
	}
	return max(e.distribution().Survival(0), e.luck())
}

// A Gain is a speed-up, the baseline's time over another's, with its 95%
// confidence interval.
type Gain struct {
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Gain reads a known estimate as the logarithm of a speed-up.
func (e Estimate) Gain() Gain { return e.gainWithin(0.025) }

func (e Estimate) gainWithin(tail float64) Gain {
	t := e.distribution()
	reach := t.Quantile(1-tail) - e.Mean
	gain := Gain{math.Exp(e.Mean), math.Exp(e.Mean - reach), math.Exp(e.Mean + reach)}
	if e.luck() > tail {
		gain.Low, gain.High = min(gain.Low, 1), max(gain.High, 1)
	}
	return gain
}

func (g Gain) String() string { return fmt.Sprintf("%.2f (%.2f to %.2f)", g.Ratio, g.Low, g.High) }

// Fine is String with a digit more, for gains of a few percent.
func (g Gain) Fine() string { return fmt.Sprintf("%.3f (%.3f to %.3f)", g.Ratio, g.Low, g.High) }

// IsClear reports whether the interval leaves out 1.
func (g Gain) IsClear() bool { return g.Low > 1 || g.High < 1 }

// Discoveries reports which claims to accept, by Benjamini and Hochberg's method.
// On average at most alpha of those accepted are false. If all are false, the
// chance of accepting any is at most alpha.
func Discoveries(pValues []float64, alpha float64) []bool {
	cutoff := -1.0
	for rank, p := range slices.Sorted(slices.Values(pValues)) {
		if p <= alpha*float64(rank+1)/float64(len(pValues)) {
			cutoff = p
		}
	}
	accepted := make([]bool, len(pValues))
	for i, p := range pValues {
		accepted[i] = p <= cutoff
	}
	return accepted
}

// Median returns the middle of one or more values.
func Median(values []float64) float64 {
	low, high := Middle(values)
	return (low + high) / 2
}

// Middle returns the two values around the median, which are one for an odd count.
func Middle(values []float64) (low, high float64) {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
}
