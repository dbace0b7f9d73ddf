// Package stats decides whether one thing is faster than another.
//
// The independent sample is the launch. Calls within a launch share its cores,
// pages and neighbours, so counting them would make noise look certain. Times
// are compared as logarithms, where a speed-up and its inverse weigh the same.
package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Estimate is a mean with Student's t uncertainty. The zero Estimate says
// nothing: one launch cannot tell its own noise.
type Estimate struct {
	Mean, StdErr, Freedom float64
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
	return Estimate{mean, deviation / math.Sqrt(n), n - 1}
}

// Known reports whether there was enough data to estimate anything.
func (e Estimate) Known() bool { return e.Freedom > 0 }

// Combine estimates a weighted sum of independent estimates, with Welch and
// Satterthwaite's degrees of freedom.
func Combine(parts []Estimate, weights []float64) Estimate {
	var mean, variance, spread float64
	for i, part := range parts {
		share := math.Pow(weights[i]*max(part.StdErr, math.SmallestNonzeroFloat32), 2)
		mean += weights[i] * part.Mean
		variance += share
		spread += share * share / part.Freedom
	}
	if len(parts) == 0 {
		return Estimate{}
	}
	return Estimate{mean, math.Sqrt(variance), variance * variance / spread}
}

func (e Estimate) distribution() distuv.StudentsT {
	return distuv.StudentsT{Mu: e.Mean, Sigma: max(e.StdErr, minStdErr), Nu: e.Freedom}
}

// PPositive is the one-sided p-value of the claim that the mean is above zero.
func (e Estimate) PPositive() float64 {
	if !e.Known() {
		return 1
	}
	return e.distribution().CDF(0)
}

// PNegative is the one-sided p-value of the claim that the mean is below zero.
func (e Estimate) PNegative() float64 {
	if !e.Known() {
		return 1
	}
	return e.distribution().Survival(0)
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
	return Gain{math.Exp(e.Mean), math.Exp(t.Quantile(tail)), math.Exp(t.Quantile(1 - tail))}
}

func (g Gain) String() string { return fmt.Sprintf("%.2f (%.2f to %.2f)", g.Ratio, g.Low, g.High) }

// Fine is String with a digit more, for gains of a few percent.
func (g Gain) Fine() string { return fmt.Sprintf("%.3f (%.3f to %.3f)", g.Ratio, g.Low, g.High) }

// IsClear reports whether the interval leaves out 1.
func (g Gain) IsClear() bool { return g.Low > 1 || g.High < 1 }

// Holm reports which claims to accept so that the chance of accepting any
// false one is at most alpha.
func Holm(pValues []float64, alpha float64) []bool {
	order := make([]int, len(pValues))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })
	accepted := make([]bool, len(pValues))
	for rank, i := range order {
		if pValues[i] > alpha/float64(len(order)-rank) {
			break
		}
		accepted[i] = true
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
