package scaling

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"switchpoint/internal/profile"
)

// A Point is a value at a setting: the mean of the runs there.
type Point struct {
	At    profile.Setting
	Value float64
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
	s := search{points: points}
	for _, p := range points {
		s.floor = max(s.floor, p.Value/100)
	}
	if s.floor == 0 {
		return Fit{Formula: "0", points: len(points)}
	}
	for _, p := range points {
		s.targets = append(s.targets, p.Value/max(p.Value, s.floor))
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
	// columns have each term's values, and targets the points', over the points' own size.
	terms   []Term
	columns [][]float64
	targets []float64
	found   []hypothesis
}

func (s *search) column(shape func(profile.Setting) float64) (values []float64) {
	for _, p := range s.points {
		values = append(values, shape(p.At)/max(p.Value, s.floor))
	}
	return values
}

func (s *search) sort() {
	slices.SortStableFunc(s.found, func(a, b hypothesis) int { return cmp.Compare(a.score, b.score) })
}

// try fits the coefficients of some terms, and keeps the law if all are positive.
func (s *search) try(positions ...int) {
	var terms []Term
	var columns [][]float64
	for _, i := range positions {
		terms, columns = append(terms, s.terms[i]), append(columns, s.columns[i])
	}
	coefficients, leftOut, ok := regress(columns, s.targets)
	if !ok {
		return
	}
	h := hypothesis{law: terms, error: leftOut, first: positions[0]}
	complexity := 0.0
	for i, t := range terms {
		h.law[i].Coefficient = coefficients[i]
		for _, f := range t.Factors {
			complexity += f.complexity()
		}
		if len(t.Factors) > 0 && i > 0 {
			complexity += 1.5
		}
	}
	h.score = float64(len(s.points))*2*math.Log(max(leftOut, exact)) + evidencePerComplexity*complexity + float64(len(terms))
	s.found = append(s.found, h)
}

// regress returns positive least-squares coefficients, and the root mean square
// of each row's error when it is left out.
func regress(columns [][]float64, targets []float64) (coefficients []float64, leftOut float64, ok bool) {
	n, k := len(targets), len(columns)
	// Terms differ by many orders of magnitude, so each is scaled to length 1.
	x, norms := mat.NewDense(k, n, nil), make([]float64, k)
	for j, column := range columns {
		norms[j] = floats.Norm(column, 2)
		floats.ScaleTo(x.RawRowView(j), 1/norms[j], column)
	}
	var gram mat.SymDense
	var factors mat.Cholesky
	var solver mat.Dense
	if gram.SymOuterK(1, x); n <= k || slices.Contains(norms, 0) || !factors.Factorize(&gram) || factors.Cond() > 1e10 || factors.SolveTo(&solver, x) != nil {
		return nil, 0, false
	}
	residuals, leverages, own := slices.Clone(targets), make([]float64, n), make([]float64, n)
	for j := range k {
		scaled := floats.Dot(solver.RawRowView(j), targets)
		if scaled <= 0 {
			return nil, 0, false
		}
		coefficients = append(coefficients, scaled/norms[j])
		floats.AddScaled(residuals, -scaled, x.RawRowView(j))
		floats.Add(leverages, floats.MulTo(own, x.RawRowView(j), solver.RawRowView(j)))
	}
	for i := range residuals {
		residuals[i] /= max(1-leverages[i], 1e-3)
	}
	return coefficients, floats.Norm(residuals, 2) / math.Sqrt(float64(n)), true
}

// An Estimate is a predicted value, with the range that the runs leave open.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// At predicts. The range holds what all rivals predict, and the points' scatter at 95%.
func (f Fit) At(at profile.Setting) Estimate {
	e := Estimate{f.Law.At(at), f.Law.At(at), f.Law.At(at)}
	for _, rival := range f.rivals {
		e.Low, e.High = min(e.Low, rival.At(at)), max(e.High, rival.At(at))
	}
	return e.widened(f.Error, f.points-len(f.Law))
}

func (e Estimate) widened(scatter float64, freedom int) Estimate {
	spread := math.Exp(min(scatter, 1) * distuv.StudentsT{Sigma: 1, Nu: float64(max(freedom, 2))}.Quantile(0.975))
	return Estimate{e.Value, e.Low / spread, e.High * spread}
}

func (e Estimate) plus(other Estimate) Estimate {
	return Estimate{e.Value + other.Value, e.Low + other.Low, e.High + other.High}
}

func (e Estimate) times(factor float64) Estimate {
	return Estimate{e.Value * factor, e.Low * factor, e.High * factor}
}
