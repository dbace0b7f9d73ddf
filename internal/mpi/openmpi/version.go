package openmpi

import (
	"fmt"
	"slices"
)

// supported are the series whose hazards the allow-lists were checked against: by running all but untested.
var supported = []string{"4.1", "5.0", untested}

const untested = "6.0"

// isAtLeast is false for a library of no particular version.
func (l Library) isAtLeast(version ...int) bool {
	own := make([]int, 3)
	_, _ = fmt.Sscanf(l.description.Version, "%d.%d.%d", &own[0], &own[1], &own[2]) // what is missing is 0
	return slices.Compare(own, version) >= 0
}

func (l Library) isVersion4() bool { return l.isAtLeast(4) && !l.isAtLeast(5) }

func (l Library) isPRRTE() bool { return l.isAtLeast(5) }

func (l Library) readsJSON() bool { return l.isAtLeast(6) }

// readsMaxRequests reports whether it knows the second version of the classic rules.
func (l Library) readsMaxRequests() bool {
	return l.isAtLeast(5, 0, 7) || l.isVersion4() && l.isAtLeast(4, 1, 8)
}
