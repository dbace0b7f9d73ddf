package search

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

const (
	// kinship is how alike two values of an unordered knob are taken to act.
	kinship = 0.3
	// shapeTries bounds the search for a surface's shape, which need not be exact.
	shapeTries = 40
)

// A shape says what surfaces are plausible, as variances against that of the gains.
type shape struct {
	// alone is that of one knob's effect, and together that of what a pair adds.
	alone, together, noise float64
	// smoothness is the correlation of an ordered knob's neighbouring values.
	smoothness float64
}

func shapeAt(x []float64) shape {
	return shape{math.Exp(x[0]), math.Exp(x[1]), math.Exp(x[2]), 1 / (1 + math.Exp(-x[3]))}
}

// usualShape is where the search for one starts, and what it is drawn back to.
var usualShape = []float64{-0.5, -2.5, -1.5, 1}

// A surface is a Gaussian process over a few knobs: the gain of each value, and of each pair.
type surface struct {
	shape
	// knobs and points have only those few.
	knobs   []Knob
	points  []Point
	weights []float64
}

// fitSurface takes the shape under which some gains are likeliest.
func fitSurface(knobs []Knob, points []Point, gains []float64) surface {
	s := surface{knobs: knobs, points: points}
	mean, deviation := stat.MeanStdDev(gains, nil)
	if deviation == 0 || len(knobs) == 0 {
		return s
	}
	scaled := mat.NewVecDense(len(gains), nil)
	for i, gain := range gains {
		scaled.SetVec(i, (gain-mean)/deviation)
	}
	misfit := func(x []float64) float64 {
		s.shape = shapeAt(x)
		return s.solve(scaled) + math.Pow(floats.Distance(x, usualShape, 2), 2)/8
	}
	// Running out of tries is the only way to fail, and leaves the best shape so far.
	result, _ := optimize.Minimize(optimize.Problem{Func: misfit}, usualShape, &optimize.Settings{FuncEvaluations: shapeTries}, &optimize.NelderMead{SimplexSize: 1})
	misfit(result.X)
	floats.Scale(deviation, s.weights)
	return s
}

// solve sets the weights, and returns the negative log likelihood of some gains.
func (s *surface) solve(gains *mat.VecDense) float64 {
	const level = 4 // the variance of the default's own gain
	n := len(s.points)
	covariances := mat.NewSymDense(n, nil)
	for i, a := range s.points {
		for j, b := range s.points[:i] {
			covariances.SetSym(i, j, level+s.covariance(a, b))
		}
		covariances.SetSym(i, i, level+s.covariance(a, a)+s.noise)
	}
	var factors mat.Cholesky
	weights := mat.NewVecDense(n, nil)
	if !factors.Factorize(covariances) || factors.SolveVecTo(weights, gains) != nil {
		return math.Inf(1)
	}
	s.weights = weights.RawVector().Data
	return (mat.Dot(weights, gains) + factors.LogDet()) / 2
}

func (s *surface) covariance(a, b Point) float64 {
	var sum, squares float64
	for k, knob := range s.knobs {
		if a[k] == 0 || b[k] == 0 {
			continue
		}
		alike := 1.0
		if knob.Ordered {
			for range max(a[k]-b[k], b[k]-a[k]) {
				alike *= s.smoothness
			}
		} else if a[k] != b[k] {
			alike = kinship
		}
		sum, squares = sum+alike, squares+alike*alike
	}
	return s.alone*sum + s.together*(sum*sum-squares)/2
}

// gain returns the log speed-up of a point over the default.
func (s *surface) gain(point Point) (sum float64) {
	for i, weight := range s.weights {
		sum += weight * s.covariance(point, s.points[i])
	}
	return sum
}
