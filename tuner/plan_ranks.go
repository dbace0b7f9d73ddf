package tuner

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
)

// switchingLayout returns a layout between two measured ones, at the rank count
// where the most winners are expected to change, so that it can be measured.
func switchingLayout(results []Result) (Layout, bool) {
	ppn := slices.MaxFunc(results, func(a, b Result) int { return a.PPN - b.PPN }).PPN
	family := choose.Family(results, ppn)
	var most []float64
	for i := 1; i < len(family); i++ {
		below, above := family[i-1], family[i]
		if above.Ranks-below.Ranks < 2 {
			continue
		}
		var counts []float64
		for _, op := range below.Scope.Collectives {
			for _, bytes := range (Plan{}).sizesOf(op, heldOutSizes(below.Scope)) {
				if ranks, switches := choose.SwitchingRanks(below, above, collectives.Fast, op, bytes); switches {
					counts = append(counts, min(max(ranks, float64(below.Ranks+1)), float64(above.Ranks-1)))
				}
			}
		}
		if len(counts) > len(most) {
			most = slices.Clone(counts)
		}
	}
	if len(most) == 0 {
		return Layout{}, false
	}
	return tuning.Packed(int(math.Round(stats.Median(most))), ppn), true
}
