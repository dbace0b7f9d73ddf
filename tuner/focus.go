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
		if low, high := (Plan{Focus: focus}).reach(f.Op); f.Op.HasSize() {
			scope.MinBytes, scope.MaxBytes = min(scope.MinBytes, low), max(scope.MaxBytes, high)
		}
	}
	if scope.MaxBytes == 0 {
		scope.MinBytes, scope.MaxBytes = bench.WordBytes, bench.WordBytes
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

// leastWeight is that of a cell outside the focus.
const leastWeight = 1e-3

// weight says how much a cell counts: with a focus, as much as the program spends on it.
func (p Plan) weight(c cell) float64 {
	weight := leastWeight
	for _, f := range p.Focus {
		if low, high := (Plan{Focus: []Focus{f}}).reach(f.Op); f.Op == c.op && (!c.op.HasSize() || low <= c.bytes && c.bytes <= high) {
			weight += f.Share
		}
	}
	return weight
}

// focuses reports whether the program spends time on a cell.
func (p Plan) focuses(op collectives.Op, bytes int) bool {
	return p.weight(cell{op: op, bytes: bytes}) > leastWeight
}

// ruledShare returns the share of the focus that rules can reach.
func (p Plan) ruledShare() float64 {
	var ruled, all float64
	for _, f := range p.Focus {
		if all += f.Share; hasAlgorithms(f.Op) {
			ruled += f.Share
		}
	}
	return ruled / max(all, leastWeight)
}

func hasAlgorithms(op collectives.Op) bool { return slices.Contains(collectives.Every(), op) }
