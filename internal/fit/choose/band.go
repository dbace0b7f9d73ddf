package choose

import "math/bits"

// exactRanks is the most ranks at which each count is a band of its own.
const exactRanks = 16

// A band is the rank counts that share rules, both ends included. Every rank holds
// a whole rules file in memory, so the file cannot have rules for each count.
type band struct{ low, high int }

// bandOf returns the band of a rank count that lies between two measured ones. A
// power of two is alone, since algorithms are at their best there and some run
// nowhere else. The counts between two such powers are together.
func bandOf(ranks, below, above int) band {
	power := powerBelow(ranks)
	if ranks <= exactRanks || ranks == power {
		return band{ranks, ranks}
	}
	return band{max(power, below) + 1, min(2*power, above) - 1}
}

// powerBelow returns the largest power of two that is not above a rank count.
func powerBelow(ranks int) int { return 1 << (bits.Len(uint(ranks)) - 1) }

// hardest returns the counts that stand for the band: its ends, an odd and an even
// one, and those just past each sixteenth of the octave, where trees gain a branch.
func (b band) hardest() []int {
	counts := []int{b.low}
	if b.high > b.low {
		counts = append(counts, b.low+1, b.high)
	}
	step := max(powerBelow(b.low)/16, 1)
	for ranks := (b.low/step+1)*step + 1; ranks < b.high; ranks += step {
		counts = append(counts, ranks)
	}
	return counts
}
