package tuner

import (
	"testing"
	"time"

	"switchpoint/collectives"
)

func TestACollectiveThatCannotBeSplitIsTakenWholeOrNotAtAll(t *testing.T) {
	// Algorithm a wins below 4 KiB and loses above. For b it is the other way round.
	halves := func(large float64) func(call) float64 {
		return func(c call) float64 {
			switch {
			case c.op != collectives.Bcast || c.algorithm == "default":
				return 1
			case c.algorithm == "a" && c.bytes < 4096:
				return 0.6
			case c.algorithm == "b" && c.bytes >= 4096:
				return large
			}
			return 1.6
		}
	}
	for name, c := range map[string]struct {
		span     collectives.Span
		slowdown func(call) float64
		want     string
	}{
		"gapless winners take turns":      {collectives.Gapless, halves(0.6), "ab"},
		"a tie fills the gap":             {collectives.Gapless, halves(1), "ab"},
		"only losers could fill the gap":  {collectives.Gapless, halves(1.6), ""},
		"whole ones cannot take turns":    {collectives.Whole, halves(0.6), ""},
		"a whole one wins on every size":  {collectives.Whole, faster("c", 0.6), "c"},
		"a confined one leaves the rest ": {collectives.Confined, halves(1.6), "a"},
	} {
		m, plan := newSimulated(2), simulatedPlan(2)
		m.span, m.slowdown, plan.Budget, plan.MaxEager = c.span, c.slowdown, 2*time.Minute, simulatedLimit
		got, rules := "", m.sweep(t, plan)[0].Level(collectives.Strict).Rules
		for _, rule := range rules {
			got += rule.Algorithm
		}
		if got != c.want || c.span != collectives.Confined && got != "" && (rules[0].FromBytes != 8 || rules[len(rules)-1].ToBytes != 1<<20) {
			t.Errorf("%s: %v", name, rules)
		}
		if m.spent > plan.Budget*11/10 {
			t.Errorf("%s: it took %s", name, m.spent)
		}
	}
}
