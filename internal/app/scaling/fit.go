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
	// Error is relative, on each point when it is left out.
	Error  float64 `json:"error"`
	rivals []Law
	points int
}

const (
	// evidencePerComplexity is the log of the squared error's ratio that a unit of
	// complexity must buy, times the number of points.
	evidencePerComplexity = 4
	// A law whose score is within rivalry of the best is a rival.
	rivalry = 4
	// exact is the error below which laws tie.
	exact = 1e-3
	// seconded is how many of the best single terms are tried with a second.
	seconded = 4
)

// A hypothesis is a law with its score, where lower is better.
type hypothesis struct {
	law          Law
	error, score float64
	// first is the position of its first term.
	first int
}

// fitLaw fits values that are not negative, over some parameters.
func fitLaw(points []Point, parameters []string) Fit {
	s := search{points: points, noise: noiseOf(points), leastRough: math.Inf(1)}
	for _, p := range points {
		s.floor = max(s.floor, p.value()/100)
	}
	if s.floor == 0 {
		return Fit{Formula: "0", points: len(points)}
	}
	for _, p := range points {
		s.targets = append(s.targets, p.value()/max(p.value(), s.floor))
	}
	terms := []Term{{}}
	for _, parameter := range parameters {
		var products []Term
		for _, t := range terms {
			for _, factor := range factorsOf(parameter) {
				products = append(products, Term{Factors: slices.Concat(t.Factors, factor)})
			}
		}
		terms = products
	}
	s.terms = terms
	for _, t := range terms {
		s.columns = append(s.columns, s.column(t.shape))
	}
	constant := len(terms) - 1
	for i := range terms {
		s.try(i)
		s.try(i, constant)
	}
	s.sort()
	// Two terms and a constant take many points to tell from noise.
	if len(points) >= 8 && len(parameters) <= 2 {
		for _, best := range slices.Clone(s.found[:min(len(s.found), seconded)]) {
			for i := range terms {
				s.try(best.first, i)
				s.try(best.first, i, constant)
			}
		}
		s.sort()
	}
	best := s.found[0]
	fit := Fit{Law: best.law, Formula: best.law.String(), Error: best.error, points: len(points)}
	for _, h := range s.found {
		if h.score < best.score+rivalry {
			fit.rivals = append(fit.rivals, h.law)
		}
	}
	return fit
}

type search struct {
	points []Point
	// floor keeps values near zero, which are mostly noise, from deciding.
	floor float64
	// noise is the least error that a law is credited with, as a smaller one is luck.
	noise float64
	// columns have each term's values, and targets the points', over the points' own size.
	terms      []Term
	columns    [][]float64
	targets    []float64
	found      []hypothesis
	leastRough float64
}

func (s *search) column(shape func(profile.Setting) float64) (values []float64) {
	for _, p := range s.points {
		values = append(values, shape(p.At)/max(p.value(), s.floor))
	}
	return values
}

func (s *search) sort() {
	slices.SortStableFunc(s.found, func(a, b hypothesis) int { return cmp.Compare(a.score, b.score) })
}

// try fits the coefficients of some terms, and keeps the law if all are positive.
func (s *search) try(positions ...int) {
	var law Law
	var columns [][]float64
	for _, i := range positions {
		law, columns = append(law, s.terms[i]), append(columns, s.columns[i])
	}
	penalty := evidencePerComplexity*law.complexity() + float64(len(law))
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
	s.found = append(s.found, hypothesis{law: law, error: max(r.error(), s.noise), score: misfit + penalty, first: positions[0]})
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
