// Package model fits communication models to measured times.
//
// Fits minimise relative error. Times span five orders of magnitude, and plain
// least squares would fit the largest messages and nothing else.
package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// A Point is a time measured at one message size.
type Point struct {
	Bytes  int     `json:"bytes"`
	Micros float64 `json:"us"`
}

// Hockney models a message's time as alpha + beta * bytes.
type Hockney struct {
	Alpha float64 `json:"alpha_us"`
	Beta  float64 `json:"beta_us_per_byte"`
}

// Micros predicts the time of a message.
func (h Hockney) Micros(bytes int) float64 { return h.Alpha + h.Beta*float64(bytes) }

// Scaled returns the model of a path that takes factor times as long.
func (h Hockney) Scaled(factor float64) Hockney { return Hockney{h.Alpha * factor, h.Beta * factor} }

// Overtaken returns the size from which other is faster than h for good, and
// false if that never happens.
func (h Hockney) Overtaken(other Hockney) (bytes int, ok bool) {
	if other.Beta >= h.Beta {
		return 0, false
	}
	crossing := (other.Alpha - h.Alpha) / (h.Beta - other.Beta)
	return int(min(max(crossing, 0), math.MaxInt32)), true
}

// MeanError returns the mean relative error of the model on points.
func (h Hockney) MeanError(points []Point) float64 {
	var sum float64
	for _, p := range points {
		sum += math.Abs(h.Micros(p.Bytes)/p.Micros - 1)
	}
	return sum / float64(len(points))
}

// FitHockney fits non-negative parameters to points of two or more sizes.
func FitHockney(points []Point) (Hockney, error) {
	if !slices.ContainsFunc(points, func(p Point) bool { return p.Bytes != points[0].Bytes }) {
		return Hockney{}, errors.New("a fit needs times at two sizes or more")
	}
	terms := make([][]float64, len(points))
	for i, p := range points {
		terms[i] = []float64{1 / p.Micros, float64(p.Bytes) / p.Micros}
	}
	weights, err := fitNonNegative(terms)
	if err != nil {
		return Hockney{}, err
	}
	return Hockney{weights[0], weights[1]}, nil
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
	for j, root := range result.X {
		units[j] *= root * root
	}
	return units, nil
}
