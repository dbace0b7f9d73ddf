package choose

import (
	"maps"
	"slices"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// measured has a rule for its winner from 100 to 1000 bytes, and flat gains.
func measured(ranks int, winner string, gains map[string]float64) tuning.Result {
	result := tuning.Result{
		Layout: tuning.Layout{Ranks: ranks, PPN: 1},
		Scope:  tuning.Scope{Collectives: []collectives.Op{collectives.Bcast}, MinBytes: 100, MaxBytes: 1000},
	}
	gains = maps.Collect(maps.All(gains))
	gains[""] = 1
	for name, gain := range gains {
		offer := collectives.Offer{Candidate: collectives.Candidate{Algorithm: name}}
		result.Curves = append(result.Curves, tuning.Curve{Op: collectives.Bcast, Offer: offer,
			Points: []tuning.Point{{Bytes: 100, Micros: 1, Gain: gain}, {Bytes: 1000, Micros: 1, Gain: gain}}})
		if name == winner && name != "" {
			rules := collectives.Rules{{Op: collectives.Bcast, FromBytes: 100, ToBytes: 1000, Candidate: offer.Candidate}}
			result.Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: rules}}}
		}
	}
	return result
}

// vet lets the algorithm "even" run only on even rank counts.
func vet(_ collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool) {
	return collectives.Offer{Candidate: candidate, Safety: collectives.Fast}, candidate.Algorithm != "even" || ranks%2 == 0
}

func TestBetweenMeasuredRankCounts(t *testing.T) {
	type gains = map[string]float64
	for name, test := range map[string]struct {
		below, above tuning.Result
		want         []string // at 5, 6 and 14 ranks
	}{
		"the winners cross":        {measured(4, "a", gains{"a": 2, "b": 1.2}), measured(16, "b", gains{"a": 1.2, "b": 2}), []string{"a", "a", "b"}},
		"one of them loses beyond": {measured(4, "a", gains{"a": 2, "b": 1.2}), measured(16, "b", gains{"a": 0.7, "b": 2}), []string{"b", "b", "b"}},
		"one side has no evidence": {measured(4, "a", gains{"a": 2}), measured(16, "", nil), []string{"default", "default", "default"}},
		// A fifth rank gives the root of a binomial tree a third child.
		"its gain is too thin for uneven counts": {measured(4, "binomial", gains{"binomial": 1.05}), measured(16, "binomial", gains{"binomial": 1.05}), []string{"default", "binomial", "binomial"}},
		"it would fall back":                     {measured(4, "even", gains{"even": 2}), measured(16, "even", gains{"even": 2}), []string{"default", "even", "even"}},
	} {
		var got []string
		for _, ranks := range []int{5, 6, 14} {
			got = append(got, Between(test.below, test.above, ranks, collectives.Fast, vet).Choice(collectives.Bcast, 500).Name())
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestBases(t *testing.T) {
	family := []tuning.Result{measured(4, "a", map[string]float64{"a": 2}), measured(16, "a", map[string]float64{"a": 2})}
	for cell, want := range map[[2]int]Basis{
		{4, 100}: Measured, {4, 500}: Interpolated, {8, 100}: Interpolated, {4, 5000}: Extrapolated, {32, 100}: Extrapolated, {2, 100}: Extrapolated,
	} {
		got := explain(family, true, cell[0], cell[1])
		if got.Basis != want || got.Algorithm != "a" || got.Applied != (want != Extrapolated) {
			t.Errorf("%v: got %+v", cell, got)
		}
	}
}

func explain(family []tuning.Result, deployed bool, ranks, bytes int) Explanation {
	x := Explainer{Family: family, Op: collectives.Bcast, Safety: collectives.Fast, Vet: vet, Deployed: deployed}
	return x.Explain(tuning.Layout{Ranks: ranks}, []int{bytes}, "id")[0]
}

func TestAdvice(t *testing.T) {
	type gains = map[string]float64
	for name, test := range map[string]struct {
		at4, at64 gains
		ranks     int
		want      string
	}{
		"the nearer count decides":           {gains{"a": 2, "b": 1.1}, gains{"a": 1.1, "b": 2}, 128, "b"},
		"a possible loss outweighs a gain":   {gains{"a": 1.6}, gains{"a": 0.7}, 16, "default"},
		"a steady gain beats a risky one":    {gains{"a": 2.2, "b": 1.15}, gains{"a": 0.7, "b": 1.15}, 16, "b"},
		"a gain within noise is not worth":   {gains{"a": 1.02}, gains{"a": 1.02}, 4, "default"},
		"what was tried far off counts less": {gains{"a": 1.5}, gains{"b": 1.1}, 128, "b"},
		"a gain that has faded stays gone":   {gains{"a": 5}, gains{"a": 0.99}, 1024, "default"},
		"it would fall back":                 {gains{"even": 2}, gains{"even": 2}, 65, "default"},
	} {
		got := explain([]tuning.Result{measured(4, "", test.at4), measured(64, "", test.at64)}, false, test.ranks, 500)
		if got.Algorithm != test.want || got.Applied {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRunnerUpAndSwitchingPoints(t *testing.T) {
	result := measured(4, "a", map[string]float64{"a": 2, "b": 1.5})
	result.Levels[0].Rules[0].FromBytes, result.Levels[0].Rules[0].ToBytes = 300, 700
	got := explain([]tuning.Result{result}, true, 4, 500)
	if got.RunnerUp.Algorithm != "b" || *got.SwitchBelow != (Switch{299, "default"}) || *got.SwitchAbove != (Switch{701, "default"}) {
		t.Errorf("got %+v, %v, %v", got.RunnerUp, got.SwitchBelow, got.SwitchAbove)
	}
}
