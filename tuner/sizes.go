package tuner

import (
	"math"
	"math/bits"
	"slices"

	"switchpoint/bench"
)

// flatBytes is the size below which times hardly change, so few sizes do.
const flatBytes = 512

// ScopeOf returns the plan's scope as the nodes' memory allows it on a layout.
func (p Plan) ScopeOf(layout Layout) Scope {
	// A rank holds two buffers of a block for every rank, and algorithms add up
	// to three more. Half of the memory is left alone.
	const buffers = 5 * 2
	// Libraries keep a whole buffer's bytes in a C int.
	limit := int64(math.MaxInt32 / layout.Ranks)
	if p.NodeMemory > 0 {
		limit = min(limit, p.NodeMemory/int64(buffers*layout.Ranks*layout.PPN))
	}
	scope := p.Scope
	if int64(scope.MaxBytes) > limit {
		// A power of two, so that the scope does not follow each night's free memory.
		scope.MaxBytes = 1 << (bits.Len64(uint64(max(limit, bench.WordBytes))) - 1)
	}
	scope.MaxBytes = wholeWords(scope.MaxBytes)
	scope.MinBytes = min(wholeWords(scope.MinBytes), scope.MaxBytes)
	return scope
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
