package tuner

import (
	"math"
	"math/bits"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// flatBytes is the size below which times hardly change, so few sizes do.
const flatBytes = 512

// ScopeOf returns the plan's scope as the nodes' memory allows it on a layout.
func (p Plan) ScopeOf(layout Layout) Scope {
	scope := Scope{Collectives: p.Scope.Collectives, MinBytes: wholeWords(p.Scope.MinBytes)}
	for _, op := range scope.Collectives {
		largest := min(wholeWords(p.Scope.MaxBytes), p.largest(op, layout))
		if op.HasSize() || len(scope.Collectives) == 1 {
			scope.MinBytes, scope.MaxBytes = min(scope.MinBytes, largest), max(scope.MaxBytes, largest)
		}
	}
	for _, op := range collectives.Every() {
		if largest := p.largest(op, layout); largest < scope.MaxBytes && (!op.IsMore() || slices.Contains(scope.Collectives, op)) {
			scope.Caps = append(scope.Caps, Cap{Op: op, MaxBytes: largest})
		}
	}
	return scope
}

// largest returns the largest size at which an operation fits a layout's nodes. It is
// a power of two, so that the scope does not follow each night's free memory.
func (p Plan) largest(op collectives.Op, layout Layout) int {
	// Algorithms add up to one and a half times a rank's buffers, and half of the memory is left alone.
	const headroom = 5
	d := describe(op)
	// Libraries keep a whole buffer's bytes in a C int.
	limit := int64(math.MaxInt32)
	if d.IsWide() {
		limit /= int64(layout.Ranks)
	}
	if p.NodeMemory > 0 {
		limit = min(limit, p.NodeMemory/int64(headroom*max(d.Blocks(layout.Ranks), 2)*layout.PPN))
	}
	return 1 << (bits.Len64(uint64(max(limit, bench.WordBytes))) - 1)
}

// describe knows the operations that are strained, and those on sub-communicators, too.
func describe(op collectives.Op) collectives.Descriptor { return bench.Whole(op).Describe() }

// sizesOf returns those of some sizes at which an operation is measured on the layout.
func (t target) sizesOf(op collectives.Op, sizes []int) []int {
	capped := t.scope.MaxBytesOf(op)
	return slices.DeleteFunc(t.plan.sizesOf(op, sizes), func(bytes int) bool { return capped < t.scope.MaxBytes && bytes > capped })
}

// callSize returns the size of a call that is made once, which may lie outside the scope.
// Half of what fits is left for the gaps in a datatype.
func (t target) callSize(op collectives.Op, bytes int) int {
	if !op.HasSize() {
		return 0
	}
	return min(bytes, wholeWords(t.plan.largest(op, t.layout)/2-bench.WordBytes))
}

func wholeWords(bytes int) int { return max(bytes/bench.WordBytes, 1) * bench.WordBytes }

// coarseSizes are the scope's ends, and every second power of two between.
func coarseSizes(scope Scope) []int { return powersOfTwo(scope, math.MaxInt) }

// fineSizes are all the sizes that selection starts from.
func fineSizes(scope Scope) []int { return powersOfTwo(scope, flatBytes) }

func powersOfTwo(scope Scope, fineFrom int) []int {
	sizes := []int{scope.MinBytes}
	for size := bench.WordBytes; size < scope.MaxBytes; size *= 2 {
		if size > scope.MinBytes {
			sizes = append(sizes, size)
		}
		if size < fineFrom {
			size *= 2
		}
	}
	return slices.Compact(append(sizes, scope.MaxBytes))
}

// heldOutSizes lie between the fine sizes, and serve only to confirm and verify.
// A scope with no room between its sizes reuses them, in fresh launches.
func heldOutSizes(scope Scope) []int {
	fine := fineSizes(scope)
	var sizes []int
	for i := 1; i < len(fine); i++ {
		if middle := wholeWords((fine[i-1] + fine[i]) / 2); middle > fine[i-1] {
			sizes = append(sizes, middle)
		}
	}
	if len(sizes) == 0 {
		return fine
	}
	return sizes
}
