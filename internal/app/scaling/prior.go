package scaling

import (
	"math"
	"slices"

	"switchpoint/internal/tuning/profile"
)

// A prior is what is known of a quantity before its own points are looked at.
type prior struct {
	// isCount says that the points have no noise, so that what a law misses is the
	// program's own doing. It does most of that on the fewest ranks.
	isCount bool
	// faces are further factors of the rank count, for what is sent across the faces of a rank's part of a domain.
	faces []Factor
	// hints are the powers that the exact counts suggest.
	hints []Factor
	// slowdown is the memory's at a setting, over the largest run's. It is nil if not known.
	slowdown func(profile.Setting) float64
}

// memoryBounds are the shares of a time that may follow the memory's speed, with
// what they add to a score. Most of most programs' time does not.
var memoryBounds = []struct{ share, penalty float64 }{{0.25, 2}, {1, 4}}

func (p prior) value(law Law, memoryBound float64, at profile.Setting) float64 {
	if memoryBound == 0 {
		return law.At(at)
	}
	return law.At(at) * (1 - memoryBound + memoryBound*p.slowdown(at))
}

// hintsOf returns the powers that work may grow by if some counts grow as they do:
// their own, and that of the volume if they are a surface.
func hintsOf(counts ...Fit) (hints []Factor) {
	const nearlyExact = 0.05
	for _, count := range counts {
		for _, t := range count.Law {
			for _, f := range t.Factors {
				if count.Error < nearlyExact && f.Parameter != profile.Ranks && f.Power > 0 {
					hints = append(hints, Factor{Parameter: f.Parameter, Power: f.Power})
					if f.Power == 2 {
						hints = append(hints, Factor{Parameter: f.Parameter, Power: 3})
					}
				}
			}
		}
	}
	return hints
}

// complexity is that of a law's factors, and more for each further term that has some.
func (p prior) complexity(law Law) (sum float64) {
	for i, t := range law {
		for _, f := range t.Factors {
			sum += p.evidenceFor(f)
		}
		if len(t.Factors) > 0 && i > 0 {
			sum += 1.5
		}
	}
	return sum
}

// evidenceFor is how much evidence a factor needs. After the hints, whole powers are the
// commonest in programs, then halves and logarithms. One steeper than all hints needs more.
func (p prior) evidenceFor(f Factor) float64 {
	cost := 0.5 + 0.8*float64(f.Logs*f.Logs)
	var steeper []float64
	for _, hint := range p.hints {
		if hint.Parameter == f.Parameter && f.Parameter != profile.Ranks {
			steeper = append(steeper, max(f.Power-hint.Power, 0))
		}
	}
	if len(steeper) > 0 {
		cost += slices.Min(steeper)
	}
	switch {
	case slices.Contains(p.hints, Factor{Parameter: f.Parameter, Power: f.Power, Dimensions: f.Dimensions}):
		cost--
	case f.Dimensions > 0:
	case f.Others:
		cost += 1.6
	case f.Power == 0:
		cost -= 0.4
	case f.Power == math.Round(f.Power):
	case 2*f.Power == math.Round(2*f.Power):
		cost += 0.8
	default:
		cost += 1.6
	}
	return cost
}

// factorsOf returns the factors that a parameter may have, and then none.
func (p prior) factorsOf(parameter string) (factors [][]Factor) {
	powers, mostLogs := []float64{0, 1. / 3, 0.5, 2. / 3, 1, 4. / 3, 1.5, 2, 2.5, 3, 4}, 2
	if parameter == profile.Ranks {
		powers, mostLogs = []float64{-1, -2. / 3, -0.5, -1. / 3, 0, 0.5, 1, 2}, 1
		for _, power := range []float64{-1, 0, 1} {
			factors = append(factors, []Factor{{Parameter: parameter, Power: power, Others: true}})
		}
		for _, face := range p.faces {
			factors = append(factors, []Factor{face})
		}
	}
	for _, power := range powers {
		for logs := range mostLogs + 1 {
			if power != 0 || logs > 0 {
				factors = append(factors, []Factor{{Parameter: parameter, Power: power, Logs: logs}})
			}
		}
	}
	return append(factors, nil)
}
