package tuner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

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

// A selector returns the candidates of a layout and each level's rules, under some settings. It may add to the failures.
type selector func(t *target, under parameters, until time.Duration) (offers, ruleSets, error)

// findRules selects and confirms each level's rules under the settings that they will be served
// with. Levels with like settings share their launches. It returns the failures with any new ones.
func (d *draft) findRules(ctx context.Context, t target, until, latest time.Duration, selects selector) ([]Failure, error) {
	d.rules, d.confirmed, d.offers = ruleSets{}, table{}, offers{}
	riskiest := t.plan.riskiest()
	served := *d
	if t.plan.PerCall && len(d.settings) > 0 {
		served.settings = nil
		t.note("Each rule's speed-up is over the knobs alone. One that adds nothing to them is there for jobs of other layouts, which get no knobs.")
	}
	for levels := collectives.Levels(); len(levels) > 0; {
		under, alike := d.parameters, 1
		for under.settings = served.settings.At(levels[0]); alike < len(levels) && len(served.ownSettings(levels[alike])) == 0; {
			alike++
		}
		if t.plan.Riskiest = riskiest; riskiest.Allows(levels[alike-1]) {
			t.plan.Riskiest = levels[alike-1]
		}
		share := float64(alike) / float64(len(levels))
		end, last := t.spent+portion(until-t.spent, share), t.spent+portion(latest-t.spent, share)
		o, selected, err := selects(&t, under, end)
		if err != nil {
			return nil, err
		}
		confirmed, err := confirm(ctx, t, under.settings, o, selected, end, last)
		if err != nil {
			return nil, err
		}
		maps.Copy(d.offers, o)
		maps.Copy(d.confirmed, confirmed.times)
		for _, safety := range levels[:alike] {
			d.rules[safety] = confirmed.rules[safety]
		}
		t.failures, levels = confirmed.failures, levels[alike:]
	}
	return t.failures, nil
}
