package choose

import (
	"math"
	"slices"

	"switchpoint/collectives"
)

// switches returns the nearest sizes on both sides whose choice is another,
// within the sizes that were measured.
func (x Explainer) switches(bytes int, choice collectives.Candidate) (below, above *Switch) {
	if !x.Op.HasSize() {
		return nil, nil
	}
	low, high := min(x.below.Scope.MinBytes, x.above.Scope.MinBytes), max(x.below.Scope.MaxBytesOf(x.Op), x.above.Scope.MaxBytesOf(x.Op))
	probes := append(edgesOf(x.Op, x.rules), low, high)
	for size := float64(max(low, 1)); size < float64(high); size *= math.Sqrt2 {
		probes = append(probes, int(size))
	}
	probes = slices.DeleteFunc(probes, func(size int) bool { return size < low || size > high })
	slices.Sort(probes)
	i, _ := slices.BinarySearch(probes, bytes)
	slices.Reverse(probes[:i])
	return x.firstOther(bytes, choice, probes[:i]), x.firstOther(bytes, choice, probes[i:])
}

// firstOther walks the probes away from a size, and bisects the step over which
// the choice changes.
func (x Explainer) firstOther(same int, choice collectives.Candidate, probes []int) *Switch {
	for _, other := range probes {
		if x.choice(other) == choice {
			same = other
			continue
		}
		for max(same, other)-min(same, other) > 1 {
			if middle := (same + other) / 2; x.choice(middle) == choice {
				same = middle
			} else {
				other = middle
			}
		}
		return &Switch{other, x.choice(other).String()}
	}
	return nil
}
