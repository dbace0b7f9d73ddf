package tuner

import (
	"fmt"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/stats"
	"switchpoint/internal/units"
)

// lossAlpha is how sure a loss must be before it counts. With dozens of sizes,
// some would otherwise veto a good tuning by noise alone.
const lossAlpha = 0.05

func logTime(sample bench.Sample) float64 {
	const clockTick = 1e-3 // microseconds
	return math.Log(max(sample.Value, clockTick))
}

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
	var sizes []int
	for _, c := range cells {
		sizes = append(sizes, c.bytes)
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)
	for _, distance := range distances {
		for _, bytes := range sizes {
			atSize := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return c.bytes != bytes })
			if gain, _ := a.gainAt(base, distance, atSize); loses(gain) && gain.Mean < math.Log(1-r.Plan.MaxLoss) {
				return objection{fmt.Sprintf("calls of %s ran at %.2f of their speed (distance: %s)",
					units.Bytes(bytes), math.Exp(gain.Mean), distance), bytes}, true
			}
		}
		if gain, _ := a.gainAt(base, distance, cells); loses(gain) {
			return objection{fmt.Sprintf("calls ran at %.2f of their speed on average (distance: %s)", math.Exp(gain.Mean), distance), -1}, true
		}
	}
	return objection{}, false
}
