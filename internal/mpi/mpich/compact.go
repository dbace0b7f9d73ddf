package mpich

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// A test is worth trying at the root if a tree has it this often.
	leastRepeats = 6
	// mostTries bounds the tests that are tried at each root.
	mostTries = 5
)

// compact returns a tree that chooses as t does, with fewer keys if it can. Each band
// of rank counts repeats much the same tests, so one of those is asked once at the
// root instead. Often the bands then choose alike on one side of it, and merge.
func (t tree) compact() tree {
	best, hoisted := t, false
	for _, key := range t.commonTests() {
		if other := t.askingFirst(key); other.keys() < best.keys() {
			best, hoisted = other, true
		}
	}
	for i := 0; hoisted && i < len(best); i++ {
		best[i].tree = best[i].compact()
	}
	return best
}

func (t tree) keys() int {
	count := len(t)
	for _, b := range t {
		count += b.keys()
	}
	return count
}

// commonTests returns the tests that a tree repeats most, but for bounds on the rank count.
func (t tree) commonTests() []string {
	counts := map[string]int{}
	t.countTests(counts)
	maps.DeleteFunc(counts, func(key string, count int) bool {
		subject, _, isBound := bound(key)
		return count < leastRepeats || isAny(key) || strings.HasSuffix(key, "=no") || isBound && (subject == rankSubject || !isExact(key))
	})
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return keys[:min(len(keys), mostTries)]
}

func (t tree) countTests(counts map[string]int) {
	for _, b := range t {
		if !b.isLeaf() {
			counts[b.key]++
			b.countTests(counts)
		}
	}
}

// askingFirst returns a tree that chooses as t does, and has a test at its root.
func (t tree) askingFirst(key string) tree {
	g := guard{key, subjectOf(key) + "=any"}
	if name, ok := strings.CutSuffix(key, "=yes"); ok {
		g.fail = name + "=no"
	}
	passing, failing := g.split(facts{})
	if subject, highest, isBound := bound(key); isBound {
		passing, failing = facts{}.within(subject, 0, highest), facts{}.within(subject, highest+1, math.MaxInt)
	}
	return tree{{key: g.pass, tree: t.given(passing)}, {key: g.fail, tree: t.given(failing)}}
}
