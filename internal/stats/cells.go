package stats

import "math"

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
func MeanOfCells(cells [][]Observation) Estimate {
	if len(cells) == 0 {
		return Estimate{}
	}
	var total, observations float64
	var pulls []float64
	for _, cell := range cells {
		values := clipped(cell)
		mean, n := Mean(values).Mean, float64(len(values))
		total += mean
		observations += n
		for i, value := range values {
			launch := cell[i].Launch
			pulls = append(pulls, make([]float64, max(0, launch+1-len(pulls)))...)
			pulls[launch] += (value - mean) / math.Sqrt(n*(n-1))
		}
	}
	var variance float64
	for _, pull := range pulls {
		variance += pull * pull
	}
	count := float64(len(cells))
	return Estimate{total / count, math.Sqrt(variance) / count, observations/count - 1}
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
