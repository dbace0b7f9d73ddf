package tuner

import (
	"math"
	"math/bits"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// A Focus is a range of sizes of one operation, with its share of a program's time.
type Focus struct {
	Op        collectives.Op `json:"operation"`
	FromBytes int            `json:"from_bytes"`
	ToBytes   int            `json:"to_bytes"`
	Share     float64        `json:"share"`
}

// ScopeFor returns the scope that holds some cells.
func ScopeFor(focus []Focus) Scope {
	scope := Scope{MinBytes: math.MaxInt}
	for _, f := range focus {
		if !slices.Contains(scope.Collectives, f.Op) {
			scope.Collectives = append(scope.Collectives, f.Op)
		}
		low, high := Plan{Focus: focus}.reach(f.Op)
		scope.MinBytes, scope.MaxBytes = min(scope.MinBytes, low), max(scope.MaxBytes, high)
	}
	return scope
}

// isForOneProgram reports whether only a focus's cells matter, on a short budget.
func (p Plan) isForOneProgram() bool { return p.Focus != nil }

// reach returns the one range that holds an operation's cells, and sizes to select
// on at both ends. The smallest of those are every second power of two.
func (p Plan) reach(op collectives.Op) (low, high int) {
	if !slices.ContainsFunc(p.Focus, func(f Focus) bool { return f.Op == op }) {
		return 0, math.MaxInt
	}
	low = math.MaxInt
	for _, f := range p.Focus {
		if f.Op == op {
			low, high = min(low, f.FromBytes), max(high, f.ToBytes)
		}
	}
	isCoarse := func(bytes int) bool { return bits.Len(uint(bytes/bench.WordBytes))%2 == 1 }
	if low < flatBytes && !isCoarse(low) {
		low /= 2
	}
	if high < flatBytes && !isCoarse(high) {
		high *= 2
	}
	return low, high
}

// sizesOf returns those of some sizes at which an operation is measured.
func (p Plan) sizesOf(op collectives.Op, sizes []int) []int {
	if !op.HasSize() {
		return []int{0}
	}
	low, high := p.reach(op)
	return slices.DeleteFunc(slices.Clone(sizes), func(bytes int) bool { return bytes < low || bytes > high })
}

// weight says how much a cell counts: with a focus, as much as the program spends on it.
func (p Plan) weight(c cell) float64 {
	const least = 1e-3
	weight := least
	for _, f := range p.Focus {
		if low, high := (Plan{Focus: []Focus{f}}).reach(f.Op); f.Op == c.op && (!c.op.HasSize() || low <= c.bytes && c.bytes <= high) {
			weight += f.Share
		}
	}
	return weight
}
