package scaling

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning/profile"
)

// A Point is the values of the runs at one setting.
type Point struct {
	At     profile.Setting
	Values []float64
	// Scale is what errors are relative to, where the value is less.
	Scale float64
}

// value is the median, since noise only ever adds time.
func (p Point) value() float64 { return stats.Median(p.Values) }

// noiseOf returns how far, relatively, a typical point's value may be off by chance.
func noiseOf(points []Point) float64 {
	var errors []float64
	for _, p := range points {
		if len(p.Values) > 1 && p.value() > 0 {
			errors = append(errors, stat.StdDev(p.Values, nil)/p.value()/math.Sqrt(float64(len(p.Values))))
		}
	}
	if len(errors) == 0 {
		return exact
	}
	return max(stats.Median(errors), exact)
}

// A Fit is the best law for some points, and those that come close to it.
type Fit struct {
	Law     Law    `json:"law"`
	Formula string `json:"formula"`
	// MemoryBound is the share of the largest run's value that grows as the memory slows.
	MemoryBound float64 `json:"memory_bound,omitempty"`
	// Error is relative, on each point when it is left out.
	Error float64 `json:"error"`

	// rivals begin with the best.
	rivals []hypothesis
	points []Point
	prior  prior
}

const (
	// evidencePerComplexity is the log of the squared error's ratio that a unit of
	// complexity must buy, times the number of points.
	evidencePerComplexity = 4
	// A law whose score is within rivalry of the best is a rival.
	rivalry = 10
	// exact is the error below which laws tie.
	exact = 1e-3
	// seconded is how many of the best single terms are tried with a second, and slowed how many laws with the memory's speed.
	seconded, slowed = 4, 30
)

// A hypothesis is a law with its score, which is -2 times the log of its chance.
type hypothesis struct {
	law                       Law
	memoryBound, error, score float64
	// positions are those of its terms.
	positions []int
}

func byScore(a, b hypothesis) int { return cmp.Compare(a.score, b.score) }

// fitLaw fits values that are not negative, over some parameters.
func fitLaw(points []Point, parameters []string, known prior) Fit {
	s := newSearch(points, parameters, known)
	if s == nil {
		return Fit{Formula: "0", points: points}
	}
	constant := len(s.terms) - 1
	for i := range s.terms {
		s.try(i)
		s.try(i, constant)
	}
	// Two terms and a constant take many points to tell from noise.
	if (len(points) >= 8 || known.isCount && len(points) >= 5) && len(parameters) <= 2 {
		for _, best := range s.best(seconded) {
			for i := range s.terms {
				s.try(best.positions[0], i)
				s.try(best.positions[0], i, constant)
			}
		}
	}
	if known.slowdown != nil {
		for _, best := range s.best(slowed) {
			for _, bound := range memoryBounds {
				s.tryBound(bound.share, bound.penalty, best.positions)
			}
		}
	}
	all := s.best(len(s.found))
	best := all[0]
	return Fit{
		Law: best.law, Formula: best.law.String(), MemoryBound: best.memoryBound, Error: best.error, points: points, prior: known,
		rivals: slices.DeleteFunc(all, func(h hypothesis) bool { return h.score > best.score+rivalry }),
	}
}

type search struct {
	prior  prior
	points []Point
	// noise is the least error that a law is credited with, as a smaller one is luck.
	noise float64
	// columns have each term's values, and targets the points', by the points' weights.
	terms      []Term
	columns    [][]float64
	targets    []float64
	found      []hypothesis
	leastRough float64
}

// newSearch returns nil if all points are 0.
func newSearch(points []Point, parameters []string, known prior) *search {
	s := &search{prior: known, points: points, noise: noiseOf(points), terms: []Term{{}}, leastRough: math.Inf(1)}
	// The floor keeps values near zero, which are mostly noise, from deciding.
	var floor, mostRanks float64
	for _, p := range points {
		floor, mostRanks = max(floor, p.value()/100), max(mostRanks, p.At.Value(profile.Ranks))
	}
	if floor == 0 {
		return nil
	}
	for _, parameter := range parameters {
		var products []Term
		for _, t := range s.terms {
			for _, factor := range known.factorsOf(parameter) {
				products = append(products, Term{Factors: slices.Concat(t.Factors, factor)})
			}
		}
		s.terms = products
	}
	s.columns = make([][]float64, len(s.terms))
	for _, p := range points {
		weight := 1 / max(p.value(), p.Scale, floor)
		if known.isCount {
			weight *= p.At.Value(profile.Ranks) / mostRanks
		}
		s.targets = append(s.targets, weight*p.value())
		for i, t := range s.terms {
			s.columns[i] = append(s.columns[i], weight*t.shape(p.At))
		}
	}
	return s
}

func (s *search) best(count int) []hypothesis {
	slices.SortStableFunc(s.found, byScore)
	return slices.Clone(s.found[:min(len(s.found), count)])
}

func (s *search) try(positions ...int) { s.tryBound(0, 0, positions) }

// tryBound fits the coefficients of some terms, and keeps the law if all are positive.
func (s *search) tryBound(memoryBound, penalty float64, positions []int) {
	var law Law
	var columns [][]float64
	for _, i := range positions {
		column := s.columns[i]
		if memoryBound > 0 {
			column = slices.Clone(column)
			for k, p := range s.points {
				column[k] *= s.prior.value(Law{{Coefficient: 1}}, memoryBound, p.At)
			}
		}
		law, columns = append(law, s.terms[i]), append(columns, column)
	}
	penalty += evidencePerComplexity * s.prior.complexity(law)
	if !s.isPromising(columns, penalty) {
		return
	}
	r, misfit, ok := regressRobustly(columns, s.targets, s.noise)
	if !ok {
		return
	}
	for i := range law {
		law[i].Coefficient = r.coefficients[i]
	}
	s.found = append(s.found, hypothesis{law, memoryBound, max(r.error(), s.noise), misfit + penalty, positions})
}

// isPromising spares the slow fit for a law that least squares put far behind another.
func (s *search) isPromising(columns [][]float64, penalty float64) bool {
	const farBehind = 3
	r, ok := regress(columns, s.targets)
	if !ok {
		return false
	}
	rough := max(r.error(), s.noise) * math.Exp(penalty/float64(2*len(s.points)))
	s.leastRough = min(s.leastRough, rough)
	return rough < farBehind*s.leastRough
}
