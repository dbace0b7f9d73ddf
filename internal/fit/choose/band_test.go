package choose

import (
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

func TestBlocksCoverEachRankCountOnce(t *testing.T) {
	gains := map[string]float64{"a": 2}
	family := []tuning.Result{measured(2, "a", gains), measured(96, "a", gains), measured(16384, "a", gains)}
	blocks, next := Blocks(family, collectives.Fast, vet), 2
	for _, block := range blocks {
		if block.Ranks != next || len(block.Rules) != 1 || block.Further > 0 && block.Ranks <= 96 && 96 <= block.Last() {
			t.Fatalf("after %d ranks comes %+v", next-1, block)
		}
		next = block.Last() + 1
	}
	if next != 16385 || len(blocks) > 40 {
		t.Errorf("%d blocks reach %d ranks", len(blocks), next-1)
	}
}

func TestABandHasOnlyWhatSuitsAllItsCounts(t *testing.T) {
	gains := map[string]float64{"even": 2}
	for ranks, want := range map[int]string{14: "even", 15: "default", 32: "even", 34: "default"} {
		got := Between(measured(4, "even", gains), measured(64, "even", gains), ranks, collectives.Fast, vet).Choice(collectives.Bcast, 500)
		if got.Name() != want {
			t.Errorf("%d ranks: got %s", ranks, got)
		}
	}
	needy := func(_ collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
		return collectives.Offer{Candidate: c, MinBytes: 4 * ranks}, true
	}
	if rules := Between(measured(4, "even", gains), measured(64, "even", gains), 17, collectives.Fast, needy); len(rules) != 1 || rules[0].FromBytes < 124 {
		t.Errorf("31 ranks need 124 bytes, but their band has %+v", rules)
	}
}

func TestTheHardestCountsStandForTheirBand(t *testing.T) {
	for _, name := range []string{"binomial", "knomial", "binary_tree", "split_binary_tree", "scatter_allgather", "chain", "tree"} {
		candidate := collectives.Candidate{Algorithm: name, Fanout: 4}
		for _, b := range []band{bandOf(20, 2, 4096), bandOf(100, 2, 4096), bandOf(1500, 1100, 2000), bandOf(3000, 2, 4096)} {
			assumed := unevenness(collectives.Bcast, candidate, 1<<20, b.hardest()...)
			for ranks := b.low; ranks <= b.high; ranks++ {
				if actual := unevenness(collectives.Bcast, candidate, 1<<20, ranks); actual > assumed*MinGain {
					t.Fatalf("%s on %d ranks costs %.3f, and its band assumes %.3f", name, ranks, actual, assumed)
				}
			}
		}
	}
}
