// Package scaling models how a program's time grows with its parameters.
//
// Laws are sums of a constant and terms of powers and logarithms, as in Extra-P.
// Among thousands of laws many fit a few noisy times, so what has no noise comes
// first: calls and bytes get laws, which the machine's network prices, and which
// say what laws to expect of the computation. Each law is judged on the points
// that it was not fitted to, and those that come close give the range.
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
	// Dimensions multiplies it by how many of that many a domain is cut in: one more with each doubling of x.
	Dimensions int `json:"dimensions,omitempty"`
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
		if f.Dimensions > 0 {
			product *= min(math.Log2(x), float64(f.Dimensions))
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
	if f.Dimensions > 0 {
		parts = append(parts, fmt.Sprintf("min(log2(%s), %d)", f.Parameter, f.Dimensions))
	}
	return strings.Join(parts, " * ")
}
