// Package search finds, among many knobs, the few that make launches faster.
//
// Trying knobs one by one takes a launch for each value, and misses those that only
// work together. So every launch moves many at once. Regression picks out the knobs that
// seem to matter, later launches keep near the best values so far, and a smooth surface
// over those few says which values to take.
//
// It only selects. What looks best among many looks better than it is, so the
// caller must prove the result in fresh launches.
package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Knob is a parameter with a default and some other values.
type Knob struct {
	// Costs has for each other value the log gain that it must earn. An infinite one rules it out.
	Costs []float64
	// Ordered says that neighbouring values act alike.
	Ordered bool
	// Likely keeps a knob among the few, whatever the screening says.
	Likely bool
}

// A Point gives each knob a value: 0 for its default, or else a position in its Costs, from 1.
type Point []int

// An Observation is one launch.
type Observation struct {
	Point Point
	// Gains are log speed-ups over any fixed baseline, one for each band of cells. Bands
	// are modelled apart, so that a noisy one does not drown the others.
	Gains []float64
}

// A Search is a plan for some launches.
type Search struct {
	Knobs []Knob
	// Weights are the bands', and add up to 1.
	Weights  []float64
	Launches int
	Random   *rand.Rand

	// few and best are from the latest fit, which had some observations.
	few    []int
	best   Point
	fitted int
}

const (
	// Until blindShare of the launches all knobs are treated alike, and after screenShare only the few move.
	blindShare, screenShare = 0.3, 0.9
	// refitGrowth is by how much the observations grow from one fit to the next.
	refitGrowth = 1.2
	// One of the few takes its best value in favouredShare of the launches, and else any.
	favouredShare = 0.6
	// drafts of each point are drawn, and the one least like the earlier points is taken.
	drafts = 16
)

// Capacity returns how many knobs some launches can tell apart, if few of them matter.
func Capacity(launches int) int { return max(launches*launches/20, 1) }

// Next returns the point to launch after some observations.
func (s *Search) Next(observations []Observation) Point {
	n := float64(len(observations))
	if len(observations) == 0 {
		return make(Point, len(s.Knobs))
	} else if n >= max(blindShare*float64(s.Launches), fewestToFit) && n >= refitGrowth*float64(s.fitted) {
		model := s.fit(observations, suspicion)
		s.few, s.best, s.fitted = model.few, model.Best(make(Point, len(s.Knobs)), func(int) bool { return true }), len(observations)
	}
	var next Point
	least := math.Inf(1)
	for range drafts {
		draft := s.draw(n < screenShare*float64(s.Launches) || len(s.few) == 0)
		if likeness := s.likeness(draft, observations); likeness < least {
			next, least = draft, likeness
		}
	}
	return next
}

func (s *Search) draw(isScreening bool) Point {
	point := make(Point, len(s.Knobs))
	for k, knob := range s.Knobs {
		switch isFew := slices.Contains(s.few, k); {
		case isFew && !knob.Likely && s.Random.Float64() < favouredShare:
			point[k] = s.best[k]
		case isFew || isScreening:
			point[k] = knob.anyValue(s.Random)
		}
		if point[k] > 0 && math.IsInf(knob.Costs[point[k]-1], 1) {
			point[k] = 0
		}
	}
	return point
}

// likeness is 0 if a point is orthogonal to all earlier ones. Knobs that often have
// the same values together could not be told apart.
func (s *Search) likeness(point Point, observations []Observation) (sum float64) {
	products := slices.Repeat([]float64{1}, len(observations))
	for k, knob := range s.Knobs {
		if slices.Contains(s.few, k) && !knob.Likely {
			continue // it is meant to keep its value
		}
		for i, o := range observations {
			if products[i]++; (point[k] == 0) != (o.Point[k] == 0) {
				products[i] -= 2
			} else if point[k] > 0 && point[k] == o.Point[k] {
				sum += float64(len(knob.Costs) - 1)
			}
		}
	}
	return sum + floats.Dot(products, products)
}

// anyValue favours the default, since each of the other values is compared with it.
func (k Knob) anyValue(random *rand.Rand) int {
	defaults := (len(k.Costs) + 1) / 2
	return max(random.IntN(len(k.Costs)+defaults)-defaults+1, 0)
}
