package model

import (
	"errors"
	"math"
	"slices"
)

// Hockney models a message's time as alpha + beta * bytes.
type Hockney struct {
	Alpha float64 `json:"alpha_us"`
	Beta  float64 `json:"beta_us_per_byte"`
}

// Micros predicts the time of a message.
func (h Hockney) Micros(bytes int) float64 { return h.at(float64(bytes)) }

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
func (h Hockney) MeanError(points []Point) float64 { return meanError(points, h.at) }

func (h Hockney) at(bytes float64) float64 { return h.Alpha + h.Beta*bytes }

// FitHockney fits non-negative parameters to points of two or more sizes.
func FitHockney(points []Point) (Hockney, error) {
	if !slices.ContainsFunc(points, func(p Point) bool { return p.Bytes != points[0].Bytes }) {
		return Hockney{}, errOneSize
	}
	weights, err := fitNonNegative(lineTerms(points))
	if err != nil {
		return Hockney{}, err
	}
	return Hockney{weights[0], weights[1]}, nil
}

var errOneSize = errors.New("a fit needs times at two sizes or more")

func lineTerms(points []Point) [][]float64 {
	terms := make([][]float64, len(points))
	for i, p := range points {
		terms[i] = []float64{1 / p.Micros, float64(p.Bytes) / p.Micros}
	}
	return terms
}

// A Usage is how many start-ups and bytes an algorithm paid for, and its time.
type Usage struct{ Messages, Bytes, Micros float64 }

// FitUsage fits the one line that best explains the times of whole algorithms.
func FitUsage(all []Usage) (Hockney, error) {
	if len(all) == 0 {
		return Hockney{}, errOneSize
	}
	terms := make([][]float64, len(all))
	for i, u := range all {
		terms[i] = []float64{u.Messages / u.Micros, u.Bytes / u.Micros}
	}
	weights, err := fitNonNegative(terms)
	if err != nil {
		return Hockney{}, err
	}
	return Hockney{weights[0], weights[1]}, nil
}
