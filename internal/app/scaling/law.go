// Package scaling models how a program's time grows with its parameters.
//
// Laws are sums of a constant and terms of powers and logarithms, as in Extra-P.
// Among thousands of laws many fit a few noisy points, so they are judged on the
// points that they were not fitted to, and the simpler wins a near tie.
package scaling

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"

	"switchpoint/internal/tuning/profile"
)

// A Factor is one parameter to a power, times a power of its logarithm.
type Factor struct {
	Parameter string  `json:"parameter"`
	Power     float64 `json:"power"`
	Logs      int     `json:"logs"`
	// Others multiplies it by (x - 1) / x, the share of a rank's data that is for other ranks.
	Others bool `json:"others,omitempty"`
}

// A Term is a coefficient times some factors, of which a constant has none.
type Term struct {
	Coefficient float64  `json:"coefficient"`
	Factors     []Factor `json:"factors"`
}

// A Law is a sum of terms.
type Law []Term

// shape returns the product of the term's factors.
func (t Term) shape(at profile.Setting) float64 {
	product := 1.0
	for _, f := range t.Factors {
		x := at.Value(f.Parameter)
		product *= math.Pow(x, f.Power) * math.Pow(math.Log2(max(x, 1)), float64(f.Logs))
		if f.Others {
			product *= 1 - 1/x
		}
	}
	return product
}

// At returns the law's value.
func (l Law) At(at profile.Setting) (sum float64) {
	for _, t := range l {
		sum += t.Coefficient * t.shape(at)
	}
	return sum
}

func (l Law) String() string {
	var terms []string
	for _, t := range l {
		parts := []string{fmt.Sprintf("%.3g", t.Coefficient)}
		for _, f := range t.Factors {
			parts = append(parts, f.String())
		}
		terms = append(terms, strings.Join(parts, " * "))
	}
	return cmp.Or(strings.Join(terms, " + "), "0")
}

func (f Factor) String() string {
	var parts []string
	power := func(base string, exponent float64) {
		// Powers are sixths.
		switch fraction := big.NewRat(int64(math.Round(6*exponent)), 6); {
		case exponent == 1:
			parts = append(parts, base)
		case !fraction.IsInt():
			parts = append(parts, fmt.Sprintf("%s^(%s)", base, fraction))
		case exponent != 0:
			parts = append(parts, fmt.Sprintf("%s^%g", base, exponent))
		}
	}
	power(f.Parameter, f.Power)
	power("log2("+f.Parameter+")", float64(f.Logs))
	if f.Others {
		parts = append(parts, "(1 - 1/"+f.Parameter+")")
	}
	return strings.Join(parts, " * ")
}

// complexity is that of the factors, and more for each further term that has some.
func (l Law) complexity() (sum float64) {
	for i, t := range l {
		for _, f := range t.Factors {
			sum += f.complexity()
		}
		if len(t.Factors) > 0 && i > 0 {
			sum += 1.5
		}
	}
	return sum
}

// complexity is how much evidence the factor needs. Whole powers are the
// commonest in programs, then halves and logarithms.
func (f Factor) complexity() float64 {
	cost := 0.5 + 0.8*float64(f.Logs*f.Logs)
	switch {
	case f.Others:
		cost += 1.6
	case f.Power == 0:
		cost -= 0.4
	case f.Power == math.Round(f.Power):
	case 2*f.Power == math.Round(2*f.Power):
		cost += 0.8
	default:
		cost += 1.6
	}
	return cost
}

// factorsOf returns the factors that a parameter may have, and then none.
func factorsOf(parameter string) (factors [][]Factor) {
	powers, mostLogs := []float64{0, 1. / 3, 0.5, 2. / 3, 1, 4. / 3, 1.5, 2, 2.5, 3, 4}, 2
	if parameter == profile.Ranks {
		powers, mostLogs = []float64{-1, -2. / 3, -0.5, -1. / 3, 0, 0.5, 1, 2}, 1
		for _, power := range []float64{-1, 0, 1} {
			factors = append(factors, []Factor{{parameter, power, 0, true}})
		}
	}
	for _, power := range powers {
		for logs := range mostLogs + 1 {
			if power != 0 || logs > 0 {
				factors = append(factors, []Factor{{parameter, power, logs, false}})
			}
		}
	}
	return append(factors, nil)
}
