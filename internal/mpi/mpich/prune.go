package mpich

import (
	"math"
	"math/bits"
	"slices"
)

const rankSubject = "comm_size"

// facts are what is known of the calls that reach some place in a tree. They let a
// copy of the built-in tree shrink, which matters because the library spends about a
// kilobyte of every rank's memory on each key that it reads.
type facts struct {
	ranges  []valueRange
	answers []answer
}

// A valueRange holds the values that a test's subject can have, both ends included.
type valueRange struct {
	subject   string
	low, high int
}

type answer struct {
	key    string
	passes bool
}

func (f facts) within(subject string, low, high int) facts {
	f.ranges = append(slices.Clip(f.ranges), valueRange{subject, low, high})
	return f
}

func (f facts) answered(key string, passes bool) facts {
	f.answers = append(slices.Clip(f.answers), answer{key, passes})
	return f
}

// split returns what is known of the calls that pass a guard, and of those that fail it.
func (g guard) split(known facts) (passing, failing facts) {
	return known.answered(g.pass, true).answered(g.fail, false), known.answered(g.pass, false).answered(g.fail, true)
}

func (f facts) rangeOf(subject string) (low, high int) {
	high = math.MaxInt
	for _, r := range f.ranges {
		if r.subject == subject {
			low, high = max(low, r.low), min(high, r.high)
		}
	}
	return low, high
}

// decide reports whether all of the calls pass a test, and whether none does.
func (f facts) decide(key string) (always, never bool) {
	if isAny(key) {
		return true, false
	}
	if subject, highest, isBound := bound(key); isBound {
		low, high := f.rangeOf(subject)
		// The library is not trusted to tell < from <=.
		if !isExact(key) {
			return high <= highest, low > highest+1
		}
		return high <= highest, low > highest
	}
	always, never = slices.Contains(f.answers, answer{key, true}), slices.Contains(f.answers, answer{key, false})
	if low, high := f.rangeOf(rankSubject); key == powerOfTwo.pass && !always && !never {
		holdsOne := bits.Len(uint(max(low, 1)-1)) < bits.Len(uint(high))
		return holdsOne && low == high, !holdsOne
	}
	return always, never
}

// given returns a tree that chooses as t does for some calls, without the tests
// that they all answer alike.
func (t tree) given(known facts) (kept tree) {
	if len(t) == 0 || t[0].isLeaf() {
		return t
	}
	for _, b := range t {
		switch always, never := known.decide(b.key); {
		case always:
			return kept.otherwise(b.key, b.given(known))
		case !never:
			kept = kept.then(b.key, b.given(known))
		}
	}
	switch {
	case len(kept) == 0:
		return t // the library crashes on an empty tree
	case len(kept) == 2 && isYesOrNo(kept[0].key) && subjectOf(kept[0].key) == subjectOf(kept[1].key):
		return kept[:1].otherwise(kept[1].key, kept[1].tree)
	}
	return kept
}
