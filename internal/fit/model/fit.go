// Package model fits communication models to measured times.
//
// Fits minimise relative error. Times span five orders of magnitude, and plain
// least squares would fit the largest messages and nothing else.
package model

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Point is a time measured at one message size.
type Point struct {
	Bytes  int     `json:"bytes"`
	Micros float64 `json:"us"`
}

// fitNonNegative finds the weights that bring each row's weighted sum closest
// to 1. It searches their square roots, which keeps them non-negative, in
// units where each term alone could explain the largest share of one row.
func fitNonNegative(rows [][]float64) ([]float64, error) {
	units := make([]float64, len(rows[0]))
	roots := make([]float64, len(units))
	for j := range units {
		for _, row := range rows {
			units[j] = max(units[j], row[j])
		}
		if units[j] > 0 {
			units[j], roots[j] = 1/units[j], 0.7
		}
	}
	residual := func(row, x []float64) float64 {
		sum := -1.0
		for j, term := range row {
			sum += term * units[j] * x[j] * x[j]
		}
		return sum
	}
	problem := optimize.Problem{
		Func: func(x []float64) (loss float64) {
			for _, row := range rows {
				r := residual(row, x)
				loss += r * r / float64(len(rows))
			}
			return loss
		},
		Grad: func(gradient, x []float64) {
			clear(gradient)
			for _, row := range rows {
				r := residual(row, x)
				for j, term := range row {
					gradient[j] += 4 * r * term * units[j] * x[j] / float64(len(rows))
				}
			}
		},
	}
	// A line search that gives up has reached the precision of float64, and
	// its best point stands.
	result, err := optimize.Minimize(problem, roots, &optimize.Settings{GradientThreshold: 1e-9, MajorIterations: 500}, &optimize.BFGS{})
	if result == nil || math.IsNaN(result.F) || math.IsInf(result.F, 0) {
		return nil, fmt.Errorf("the fit did not converge: %w", err)
	}
	const negligible = 1e-9
	for j, root := range result.X {
		if units[j] *= root * root; root*root < negligible {
			units[j] = 0
		}
	}
	return units, nil
}

// A noise is the variance of relative errors, and its degrees of freedom.
type noise struct{ variance, freedom float64 }

func squaresOf(rows [][]float64, weights []float64) (squares float64) {
	for _, row := range rows {
		squares += math.Pow(floats.Dot(row, weights)-1, 2)
	}
	return squares
}

// intervals returns the intervals of fitted weights. Each is nil if there are too few
// rows to tell the noise.
func intervals(rows [][]float64, weights []float64) []*Interval {
	freedom := float64(len(rows) - len(weights))
	return noise{squaresOf(rows, weights) / freedom, freedom}.intervals(rows, weights)
}

func (n noise) intervals(rows [][]float64, weights []float64) []*Interval {
	found := make([]*Interval, len(weights))
	design := mat.NewDense(len(rows), len(weights), nil)
	for i, row := range rows {
		design.SetRow(i, row)
	}
	// Columns of like size keep the inverse accurate.
	norms := make([]float64, len(weights))
	for j := range norms {
		norms[j] = mat.Norm(design.ColView(j), 2)
	}
	design.Apply(func(_, j int, term float64) float64 { return term / norms[j] }, design)
	var normal, inverse mat.Dense
	normal.Mul(design.T(), design)
	if n.freedom < 1 || len(rows) < len(weights) || slices.Contains(norms, 0) || inverse.Inverse(&normal) != nil {
		return found
	}
	t := distuv.StudentsT{Sigma: 1, Nu: n.freedom}.Quantile(0.975)
	for j, weight := range weights {
		found[j] = around(weight, t*math.Sqrt(n.variance*inverse.At(j, j))/norms[j])
	}
	return found
}

// meanError returns the mean relative error of predicted times.
func meanError(points []Point, predict func(bytes float64) float64) float64 {
	var sum float64
	for _, p := range points {
		sum += math.Abs(predict(float64(p.Bytes))/p.Micros - 1)
	}
	return sum / float64(len(points))
}

// poorFit is the mean relative error from which a fit carries a warning.
const poorFit = 0.1

// Quality says how well a model fits.
type Quality struct {
	// Error is the mean relative error on the times that it was fitted to.
	Error    float64  `json:"mean_relative_error"`
	Warnings []string `json:"warnings,omitempty"`
}

func qualityOf(meanError float64, remedy string) Quality {
	q := Quality{Error: meanError}
	if meanError > poorFit {
		q.Warnings = []string{fmt.Sprintf("the fit is poor, off by %.0f%% on average: %s", 100*meanError, remedy)}
	}
	return q
}
