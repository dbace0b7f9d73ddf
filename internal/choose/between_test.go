package choose

import (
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
	for name, gain := range gains {
		offer := collectives.Offer{Candidate: collectives.Candidate{Algorithm: name}}
		result.Curves = append(result.Curves, tuning.Curve{Op: collectives.Bcast, Offer: offer,
			Points: []tuning.Point{{Bytes: 100, Micros: 1, Gain: gain}, {Bytes: 1000, Micros: 1, Gain: gain}}})
		if name == winner {
			rules := collectives.Rules{{Op: collectives.Bcast, FromBytes: 100, ToBytes: 1000, Candidate: offer.Candidate}}
			result.Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: rules}}}
		}
	}
	return result
}

// offers has a and b everywhere, and even on even rank counts.
func offers(_ collectives.Op, ranks int) (all []collectives.Offer) {
	for _, name := range []string{"a", "b", "even"}[:3-ranks%2] {
		all = append(all, collectives.Offer{Candidate: collectives.Candidate{Algorithm: name}})
	}
	return all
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
		"it would fall back":       {measured(4, "even", gains{"even": 2}), measured(16, "even", gains{"even": 2}), []string{"default", "even", "even"}},
	} {
		var got []string
		for _, ranks := range []int{5, 6, 14} {
			got = append(got, Between(test.below, test.above, ranks, collectives.Fast, offers).Choice(collectives.Bcast, 500).Name())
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
		got := Explain(family, Query{collectives.Bcast, cell[1], cell[0], collectives.Fast}, offers)
		if got.Basis != want || got.Algorithm != "a" || got.Applied != (want != Extrapolated) {
			t.Errorf("%v: got %+v", cell, got)
		}
	}
}
