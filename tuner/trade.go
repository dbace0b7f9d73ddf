package tuner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/stats"
	"switchpoint/internal/units"
)

const (
	// lossAlpha is how sure a loss must be before it counts.
	lossAlpha = 0.05
	// strayLossAlpha is the same for sizes that a tuning does not touch. There
	// are dozens, and the smallest vary by a third from launch to launch.
	strayLossAlpha = 0.002
)

// clockTick is the least time that can be told, in microseconds.
const clockTick = 1e-3

func logTime(sample bench.Sample) float64 { return math.Log(max(sample.Value, clockTick)) }

func loses(gain stats.Estimate) bool { return gain.PNegative() < lossAlpha }

// An objection is why some choices do not hold up.
type objection struct {
	text string
	// bytes is the size at fault, or -1 if it is no one size.
	bytes int
}

// object returns what is wrong with an arm as a trade: it must run, lose on
// average at no distance, and lose more than MaxLoss at no size.
func (r *run) object(a, base *arm) (objection, bool) {
	if f := a.fault; f != nil {
		return objection{fmt.Sprintf("%s %s at %s", f.Op, f.cause, units.Bytes(f.Bytes)), f.Bytes}, true
	}
	cells := a.cells(isCollective)
	// The barrier has no size of its own, and counts with the smallest calls.
	smallest := math.MaxInt
	for _, c := range cells {
		smallest = min(smallest, cmp.Or(c.bytes, smallest))
	}
	bySize := map[int][]cell{}
	for _, c := range cells {
		bytes := cmp.Or(c.bytes, smallest)
		bySize[bytes] = append(bySize[bytes], c)
	}
	touched := differing(a.choices, base.choices)
	for _, distance := range distances {
		for _, bytes := range slices.Sorted(maps.Keys(bySize)) {
			alpha := strayLossAlpha
			if slices.ContainsFunc(bySize[bytes], touched) {
				alpha = lossAlpha
			}
			if gain, _ := a.gainAt(base, distance, bySize[bytes]); gain.PNegative() < alpha && gain.Mean < math.Log(1-r.Plan.MaxLoss) {
				return objection{fmt.Sprintf("calls of %s ran at %.2f of their speed (distance: %s)",
					units.Bytes(bySize[bytes][0].bytes), math.Exp(gain.Mean), distance), bySize[bytes][0].bytes}, true
			}
		}
		if gain, _ := a.gainAt(base, distance, cells); loses(gain) {
			return objection{fmt.Sprintf("calls ran at %.2f of their speed on average (distance: %s)", math.Exp(gain.Mean), distance), -1}, true
		}
	}
	return objection{}, false
}
