package stats

import (
	"math"
	"slices"
)

// An Observation is one cell's time in one round. A round has a launch of each
// side, close together in time. Rounds count from 0.
type Observation struct {
	Round int
	Time  float64
}

// A Cell is one call's times on both sides, at least two each. Rounds may miss cells.
type Cell struct {
	Baseline, Tuned []Observation
	Weight          float64
}

// SpeedUp estimates the logarithm of a speed-up: for each cell the baseline's mean
// time over the tuned side's, and then the weighted geometric mean of those.
//
// Its error is the jackknife's, from leaving out one round at a time. That takes
// the cells of a launch to err together, and cancels what slows both sides of a round.
func SpeedUp(cells ...Cell) Estimate {
	var sum, weights, rounds float64
	var pulls []float64
	logMean := func(times []Observation, weight float64) float64 {
		var total float64
		for _, o := range times {
			total += o.Time
		}
		n := float64(len(times))
		for _, o := range times {
			if o.Round >= len(pulls) {
				pulls = slices.Grow(pulls, o.Round+1-len(pulls))[:o.Round+1]
			}
			without := (total - o.Time) / (n - 1)
			pulls[o.Round] += weight * math.Log(without*n/total) * math.Sqrt((n-1)/n)
		}
		return weight * math.Log(total/n)
	}
	for _, c := range cells {
		sum += logMean(c.Baseline, c.Weight) + logMean(c.Tuned, -c.Weight)
		weights += c.Weight
		rounds += float64(min(len(c.Baseline), len(c.Tuned))) / float64(len(cells))
	}
	if len(cells) == 0 {
		return Estimate{}
	}
	var variance float64
	for _, pull := range pulls {
		variance += pull * pull
	}
	return Estimate{Mean: sum / weights, StdErr: math.Sqrt(variance) / weights, Freedom: rounds - 1, Rounds: rounds}
}
