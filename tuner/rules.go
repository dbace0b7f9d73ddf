package tuner

import (
	"cmp"
	"slices"

	"switchpoint/collectives"
)

// ruleSets holds the rules of each safety level.
type ruleSets map[collectives.Safety]collectives.Rules

// heldOut returns the sizes at which a rule can be put to the test.
func (t target) heldOut(rule collectives.Rule) []int {
	return slices.DeleteFunc(t.sizesOf(rule.Op, heldOutSizes(t.scope)), func(bytes int) bool { return !rule.Covers(rule.Op, bytes) })
}

// provable drops the claims that are too narrow to hold a size to test them on,
// and those that leave a gap which their span does not allow.
func (o offers) provable(t target, rules collectives.Rules) (kept collectives.Rules) {
	for _, claim := range o.claims(rules) {
		testable := slices.ContainsFunc(claim, func(rule collectives.Rule) bool { return len(t.heldOut(rule)) > 0 })
		if testable && (o.span(claim[0].Op, claim[0].Candidate) == collectives.Confined || fillsScope(t, claim)) {
			kept = append(kept, claim...)
		}
	}
	return kept
}

// fillsScope reports whether one collective's rules leave no size of the scope out.
func fillsScope(t target, rules collectives.Rules) bool {
	sizes := t.sizesOf(rules[0].Op, fineSizes(t.scope))
	left := collectives.Rules{{Op: rules[0].Op, FromBytes: sizes[0], ToBytes: sizes[len(sizes)-1]}}
	for _, rule := range rules {
		left = left.Without(rule)
	}
	return len(left) == 0
}

func inOrder(a, b collectives.Rule) int {
	return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.FromBytes, b.FromBytes))
}
