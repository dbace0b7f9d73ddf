package search

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// mostFew knobs are modelled.
const mostFew = 12

// A Model predicts the gain of any point from the few knobs that seem to matter.
type Model struct {
	few      []int
	knobs    []Knob
	weights  []float64
	surfaces []surface
}

// Fit screens the knobs in each band, and fits a surface over those that any band picked.
func (s *Search) Fit(observations []Observation) Model { return s.fit(observations, conviction) }

func (s *Search) fit(observations []Observation, strictness float64) Model {
	m, singles := Model{weights: s.Weights}, singleTerms(s.Knobs, observations)
	bands, explained := make([][]float64, len(s.Weights)), make([]float64, len(s.Knobs))
	for b, weight := range s.Weights {
		for _, o := range observations {
			bands[b] = append(bands[b], o.Gains[b])
		}
		floats.AddScaled(explained, weight, screen(len(s.Knobs), singles, bands[b], strictness))
	}
	for k, knob := range s.Knobs {
		if knob.Likely {
			explained[k] += floats.Max(explained) + 1
		}
		if explained[k] > 0 {
			m.few = append(m.few, k)
		}
	}
	slices.SortStableFunc(m.few, func(a, b int) int { return cmp.Compare(explained[b], explained[a]) })
	m.few = m.few[:min(len(m.few), mostFew)]
	for _, k := range m.few {
		m.knobs = append(m.knobs, s.Knobs[k])
	}
	var points []Point
	for _, o := range observations {
		points = append(points, m.narrowed(o.Point))
	}
	for _, gains := range bands {
		m.surfaces = append(m.surfaces, fitSurface(m.knobs, points, gains))
	}
	return m
}

func (m Model) narrowed(point Point) Point {
	few := make(Point, len(m.few))
	for i, k := range m.few {
		few[i] = point[k]
	}
	return few
}

// Matters reports whether a knob seemed to have any effect.
func (m Model) Matters(knob int) bool { return slices.Contains(m.few, knob) }

// Gains returns a point's log speed-up over the default in each band.
func (m Model) Gains(point Point) []float64 { return m.gains(m.narrowed(point)) }

func (m Model) gains(few Point) (gains []float64) {
	for _, s := range m.surfaces {
		gains = append(gains, s.gain(few))
	}
	return gains
}

// worth is a point's gain less its costs.
func (m Model) worth(few Point) float64 {
	worth := floats.Dot(m.gains(few), m.weights)
	for i, value := range few {
		if value > 0 {
			worth -= m.knobs[i].Costs[value-1]
		}
	}
	return worth
}

// Best returns the point of the most worth that differs from another only in free knobs.
// It moves two at a time, since some gain only together and some stand in for each other.
func (m Model) Best(from Point, isFree func(knob int) bool) Point {
	best := m.narrowed(from)
	for most, improved := m.worth(best), true; improved; {
		improved = false
		for i := range m.few {
			for j := range i + 1 {
				if !isFree(m.few[i]) || !isFree(m.few[j]) {
					continue
				}
				if point, worth := m.bestOfPair(best, i, j); worth > most {
					best, most, improved = point, worth, true
				}
			}
		}
	}
	point := slices.Clone(from)
	for i, k := range m.few {
		point[k] = best[i]
	}
	return point
}

func (m Model) bestOfPair(from Point, i, j int) (best Point, most float64) {
	best, most = from, m.worth(from)
	for first := range len(m.knobs[i].Costs) + 1 {
		for second := range len(m.knobs[j].Costs) + 1 {
			point := slices.Clone(from)
			point[i], point[j] = first, second
			if worth := m.worth(point); worth > most {
				best, most = point, worth
			}
		}
	}
	return best, most
}
