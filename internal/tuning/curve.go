package tuning

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/collectives"
)

// A Curve is one candidate's measurements for a collective on one layout.
type Curve struct {
	Op collectives.Op `json:"collective"`
	collectives.Offer
	// Points ascend by size.
	Points []Point `json:"points"`
}

// A Point is a candidate's time at one size.
type Point struct {
	Bytes  int     `json:"bytes"`
	Micros float64 `json:"us"`
	// Gain is the speed-up over the default in the same launches, at the core
	// distance where it was least.
	Gain float64 `json:"gain"`
}

// Find returns the position of the first point at or above a size, and whether
// that very size was measured.
func (c Curve) Find(bytes int) (int, bool) {
	return slices.BinarySearchFunc(c.Points, bytes, func(p Point, bytes int) int { return cmp.Compare(p.Bytes, bytes) })
}

// At returns the point at a size, interpolated on logarithmic scales, and
// false outside the measured sizes.
func (c Curve) At(bytes int) (Point, bool) {
	i, measured := c.Find(bytes)
	if measured {
		return c.Points[i], true
	}
	if i == 0 || i == len(c.Points) {
		return Point{}, false
	}
	below, above := c.Points[i-1], c.Points[i]
	share := Share(max(below.Bytes, 1), bytes, above.Bytes)
	return Point{bytes, Blend(below.Micros, above.Micros, share), Blend(below.Gain, above.Gain, share)}, true
}

// Share says how far x lies from low to high on a logarithmic scale.
func Share(low, x, high int) float64 {
	return math.Log(float64(x)/float64(low)) / math.Log(float64(high)/float64(low))
}

// Blend returns the value a share of the way from a to b on a logarithmic scale.
func Blend(a, b, share float64) float64 { return a * math.Pow(b/a, share) }

// Curve returns a candidate's measurements, which may be none.
func (r Result) Curve(op collectives.Op, candidate collectives.Candidate) Curve {
	if i := slices.IndexFunc(r.Curves, func(c Curve) bool { return c.Op == op && c.Candidate == candidate }); i >= 0 {
		return r.Curves[i]
	}
	return Curve{}
}
