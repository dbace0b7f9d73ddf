package openmpi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

const firstRuled, lastRuled = 1000, 100_000

// switching has two algorithms of allgather that change places at a size. Each gains from gainsFrom.
func switching(ranks, at, gainsFrom int, first, second string) tuning.Result {
	scope := tuning.Scope{Collectives: collectives.All(), MinBytes: 8, MaxBytes: 1 << 20}
	result := tuning.Result{Layout: tuning.Packed(ranks, 4), Scope: scope}
	rules := collectives.Rules{
		{Op: collectives.Allgather, FromBytes: firstRuled, ToBytes: at - 1, Candidate: collectives.Candidate{Algorithm: first}},
		{Op: collectives.Allgather, FromBytes: at, ToBytes: lastRuled, Candidate: collectives.Candidate{Algorithm: second}},
	}
	for _, rule := range rules {
		result.Curves = append(result.Curves, tuning.Curve{Op: rule.Op, Offer: collectives.Offer{Candidate: rule.Candidate},
			Points: []tuning.Point{{Bytes: min(gainsFrom, rule.FromBytes), Micros: 1, Gain: 2}, {Bytes: lastRuled, Micros: 1, Gain: 2}}})
	}
	result.Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: rules}}}
	return result
}

func withHan() Library {
	algorithms := Reference().description.Algorithms
	return New(mpi.Description{Identity: mpi.Identity{Version: "5.0.0"}, Algorithms: algorithms, Parameters: []tuning.Variable{
		{Name: "coll_han_priority", Value: "35"}, {Name: hanModule(collectives.Allgather), Value: fmt.Sprint(hanModuleID)},
	}})
}

// hanHandsOver reads a han file of one collective as the library does.
func hanHandsOver(file string, ranks, bytes int) (handed bool) {
	applies := false
	for line := range strings.Lines(file) {
		var from int
		var word string
		switch _, err := fmt.Sscan(line, &from, &word); {
		case err != nil:
		case !strings.HasPrefix(line, " "):
			applies = from <= ranks
			handed = handed && !applies
		case applies && from <= bytes:
			handed = word == "tuned"
		}
	}
	return handed
}

func TestMergedFilesDoWhatExplainSays(t *testing.T) {
	library := withHan()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.Permutation([]string{"ring", "bruck", "neighbor", "recursive_doubling"}).Draw(t, "algorithms")
		low, high := rapid.SampledFrom([]int{2, 8, 32}).Draw(t, "low"), rapid.SampledFrom([]int{64, 256}).Draw(t, "high")
		gainsFrom := rapid.SampledFrom([]int{8, lastRuled}).Draw(t, "gains from")
		family := []tuning.Result{
			switching(low, rapid.IntRange(1500, 50_000).Draw(t, "switch"), gainsFrom, names[0], names[1]),
			switching(high, rapid.IntRange(1500, 50_000).Draw(t, "switch"), gainsFrom, names[0], names[1]),
		}
		blocks, ranks := choose.Blocks(family, collectives.Fast, library.Vet), rapid.IntRange(low, high).Draw(t, "ranks")
		file, han := cmp.Or(classicRules(blocks, library.description.AlgorithmID), "0"), library.hanFile(blocks)
		explainer := choose.Explainer{Family: family, Op: collectives.Allgather, Safety: collectives.Fast, Vet: library.Vet, Deployed: true}
		sizes := []int{firstRuled - 1, lastRuled + 1}
		for next := &(choose.Switch{Bytes: 8}); next != nil; {
			sizes = append(sizes, max(next.Bytes-1, 8), next.Bytes)
			next = explainer.Explain(tuning.Layout{Ranks: ranks}, []int{next.Bytes}, "")[0].SwitchAbove
		}
		for _, e := range explainer.Explain(tuning.Layout{Ranks: ranks}, sizes, "") {
			id := lookUp(t, file, ruleID(e.Op), ranks, ranks*e.Bytes)
			_, runs := library.Vet(e.Op, collectives.Candidate{Algorithm: e.Algorithm}, ranks)
			switch {
			case id != library.description.AlgorithmID(e.Op, e.Algorithm):
				t.Fatalf("%d bytes: explain says %s, and the file %d\n%s", e.Bytes, e.Algorithm, id, file)
			case !runs || id != 0 && (e.Bytes < firstRuled || e.Bytes > lastRuled):
				t.Fatalf("%d bytes: %s is not fit to run\n%s", e.Bytes, e.Algorithm, file)
			case ranks%4 == 0 && hanHandsOver(han, ranks, e.Bytes) != (id != 0 && ranks > 4):
				t.Fatalf("%d bytes: han disagrees with %s\n%s", e.Bytes, e.Algorithm, han)
			}
		}
	})
}

func TestAMergedFileGrowsWithTheOctavesOfRanks(t *testing.T) {
	library := Reference()
	family := []tuning.Result{switching(4, 8000, 8, "bruck", "ring"), switching(16384, 8000, 8, "bruck", "ring")}
	blocks := choose.Blocks(family, collectives.Fast, library.Vet)
	if file := classicRules(blocks, library.description.AlgorithmID); len(file) > 10_000 {
		t.Errorf("the file has %d bytes", len(file))
	}
	if i := slices.IndexFunc(blocks, func(b tuning.Block) bool { return len(b.Rules) != 2 }); i >= 0 {
		t.Errorf("rules were lost: %+v", blocks[i])
	}
}
