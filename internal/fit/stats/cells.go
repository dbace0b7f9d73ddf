package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An Observation is the logarithm of one cell's time in one launch.
type Observation struct {
	Launch  int
	LogTime float64
}

// outlierBound is how far from its cell's median an observation may pull. An
// interrupted trial can be ten times too slow, which says nothing of a setting.
var outlierBound = math.Log(1.25)

// MeanOfCells estimates the mean over cells of each cell's mean. Every cell
// needs two observations, but launches may miss cells. The cells of one launch
// err together, so the error is summed by launch before it is squared.
// Without weights, all cells count alike.
func MeanOfCells(cells [][]Observation, weights ...float64) Estimate {
	if len(cells) == 0 {
		return Estimate{}
	}
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(cells))
	}
	var total, observations float64
	var pulls []float64
	for c, cell := range cells {
		values := clipped(cell)
		mean, n := Mean(values).Mean, float64(len(values))
		total += weights[c] * mean
		observations += n
		for i, value := range values {
			launch := cell[i].Launch
			pulls = append(pulls, make([]float64, max(0, launch+1-len(pulls)))...)
			pulls[launch] += weights[c] * (value - mean) / math.Sqrt(n*(n-1))
		}
	}
	var variance float64
	for _, pull := range pulls {
		variance += pull * pull
	}
	sum := floats.Sum(weights)
	return Estimate{total / sum, math.Sqrt(variance) / sum, observations/float64(len(cells)) - 1}
}

func clipped(cell []Observation) []float64 {
	values := make([]float64, len(cell))
	for i, observation := range cell {
		values[i] = observation.LogTime
	}
	median := Median(values)
	for i, value := range values {
		values[i] = min(max(value, median-outlierBound), median+outlierBound)
	}
	return values
}
