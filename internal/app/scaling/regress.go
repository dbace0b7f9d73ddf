package scaling

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A regression has positive coefficients, and each row's error when it is left out.
type regression struct{ coefficients, leftOut []float64 }

func (r regression) error() float64 {
	return floats.Norm(r.leftOut, 2) / math.Sqrt(float64(len(r.leftOut)))
}

// regress fits by least squares.
func regress(columns [][]float64, targets []float64) (r regression, ok bool) {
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
		return r, false
	}
	residuals, leverages, own := slices.Clone(targets), make([]float64, n), make([]float64, n)
	for j := range k {
		scaled := floats.Dot(solver.RawRowView(j), targets)
		if scaled <= 0 {
			return r, false
		}
		r.coefficients = append(r.coefficients, scaled/norms[j])
		floats.AddScaled(residuals, -scaled, x.RawRowView(j))
		floats.Add(leverages, floats.MulTo(own, x.RawRowView(j), solver.RawRowView(j)))
	}
	for i := range residuals {
		residuals[i] /= max(1-leverages[i], 1e-3)
	}
	r.leftOut = residuals
	return r, true
}

// regressRobustly takes errors to follow Student's t, with a scale of noise or more.
// Programs have lucky and unlucky sizes, such as a power of two for a transform, and
// one of those must not bend the law. The misfit is -2 times the log likelihood.
func regressRobustly(columns [][]float64, targets []float64, noise float64) (r regression, misfit float64, ok bool) {
	const freedom, rounds = 2, 6
	roots, scale := slices.Repeat([]float64{1}, len(targets)), 0.0
	weigh := func(column []float64) []float64 { return floats.MulTo(make([]float64, len(column)), column, roots) }
	for range rounds {
		var weighted [][]float64
		for _, column := range columns {
			weighted = append(weighted, weigh(column))
		}
		if r, ok = regress(weighted, weigh(targets)); !ok {
			return r, 0, false
		}
		scale = max(r.error(), noise)
		floats.Div(r.leftOut, roots)
		for i, e := range r.leftOut {
			roots[i] = math.Sqrt((freedom + 1) / (freedom + e*e/(scale*scale)))
		}
	}
	for _, e := range r.leftOut {
		misfit += 2*math.Log(scale) + (freedom+1)*math.Log1p(e*e/(freedom*scale*scale))
	}
	return r, misfit, true
}
