package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func costing(values int, cost float64) Knob {
	return Knob{Costs: slices.Repeat([]float64{cost}, values), Ordered: true}
}

// run searches a function under 3% of noise, and returns the best point and all that were launched.
func run(knobs []Knob, launches int, gain func(Point) float64) (Point, []Observation) {
	s := Search{Knobs: knobs, Weights: []float64{1}, Launches: launches, Random: rand.New(rand.NewPCG(1, 0))}
	var observations []Observation
	for range launches {
		point := s.Next(observations)
		observations = append(observations, Observation{point, []float64{gain(point) + 0.03*s.Random.NormFloat64()}})
	}
	return s.Fit(observations).Best(make(Point, len(knobs)), func(int) bool { return true }), observations
}

func TestThePeakOfAnOrderedKnobIsFound(t *testing.T) {
	best, _ := run([]Knob{costing(7, 0.02), costing(3, 0.02)}, 48, func(p Point) float64 { return []float64{0, 0.05, 0.1, 0.2, 0.3, 0.2, 0, -0.2}[p[0]] })
	if !slices.Equal(best, Point{4, 0}) {
		t.Error(best)
	}
}

func TestOfTwoKnobsThatStandInForEachOtherTheCheaperIsTaken(t *testing.T) {
	best, _ := run([]Knob{costing(1, 0.08), costing(1, 0.03)}, 40, func(p Point) float64 { return 0.3 * float64(max(p[0], p[1])) })
	if !slices.Equal(best, Point{0, 1}) {
		t.Error(best)
	}
}

func TestAHarmfulKnobHidesNoGain(t *testing.T) {
	best, _ := run(slices.Repeat([]Knob{costing(1, 0.03)}, 10), 20, func(p Point) float64 { return 0.15*float64(p[3]) - 0.8*float64(p[5]) })
	if want := (Point{3: 1, 9: 0}); !slices.Equal(best, want) {
		t.Error(best)
	}
}

func TestAValueThatIsRuledOutIsNeitherLaunchedNorTaken(t *testing.T) {
	best, observations := run([]Knob{{Costs: []float64{0.02, math.Inf(1)}, Ordered: true}}, 16, func(p Point) float64 { return 0.2 * float64(p[0]) })
	if best[0] != 1 || slices.ContainsFunc(observations, func(o Observation) bool { return o.Point[0] == 2 }) {
		t.Error(best, observations)
	}
}
