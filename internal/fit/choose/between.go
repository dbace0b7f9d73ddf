// Package choose carries measured choices to sizes and rank counts that were
// not measured. It prefers the default to a gain that might be a loss.
package choose

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// MinGain is the least speed-up that is worth leaving the default for.
const MinGain = 1.03

// Family returns the results for layouts that fill nodes of ppn, ascending.
// They can share a rules file, which tells layouts apart only by rank count.
func Family(results []tuning.Result, ppn int) []tuning.Result {
	var family []tuning.Result
	for i := range results {
		if results[i].Layout == tuning.Packed(results[i].Ranks, ppn) {
			family = append(family, results[i])
		}
	}
	slices.SortFunc(family, func(a, b tuning.Result) int { return a.Compare(b.Layout) })
	return family
}

// gain returns a candidate's measured gain on a cell, or 0 if there is none.
func gain(result tuning.Result, op collectives.Op, bytes int, candidate collectives.Candidate) float64 {
	if candidate.IsDefault() {
		return 1
	}
	point, _ := result.Curve(op, candidate).At(bytes)
	return point.Gain
}

// SwitchingRanks returns the rank count at which one result's choice for a cell
// gives way to the next one's, with gains taken as lines in log ranks. It
// reports false if they choose the same.
func SwitchingRanks(below, above tuning.Result, safety collectives.Safety, op collectives.Op, bytes int) (float64, bool) {
	first, second := below.Level(safety).Rules.Choice(op, bytes), above.Level(safety).Rules.Choice(op, bytes)
	lead := math.Log(gain(below, op, bytes, first) / gain(below, op, bytes, second))
	lag := math.Log(gain(above, op, bytes, second) / gain(above, op, bytes, first))
	share := lead / (lead + lag)
	if !(share > 0 && share < 1) { // also when a gain is missing
		share = 0.5
	}
	return tuning.Blend(float64(below.Ranks), float64(above.Ranks), share), first != second
}

// A Vet says what a candidate needs, and whether it runs as itself on a rank count.
type Vet func(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)

// Blocks returns the rules for the rank counts from a family's first to its last:
// a block for each result, and one for each band between them.
func Blocks(family []tuning.Result, safety collectives.Safety, vet Vet) []tuning.Block {
	var blocks []tuning.Block
	for i, result := range family {
		for i > 0 && blocks[len(blocks)-1].Last()+1 < result.Ranks {
			blocks = append(blocks, newInterpolation(family[i-1], result, blocks[len(blocks)-1].Last()+1, safety, vet).block(result.PPN))
		}
		rules := slices.DeleteFunc(slices.Clone(result.Level(safety).Rules), func(rule collectives.Rule) bool {
			offer, _ := vet(rule.Op, rule.Candidate, result.Ranks)
			return len(family) > 1 && offer.Span != collectives.Confined // it would reach the other counts
		})
		blocks = append(blocks, tuning.Block{Ranks: result.Ranks, PPN: result.PPN, Rules: rules})
	}
	return blocks
}

// Between returns what Blocks gives a rank count between two measured ones.
func Between(below, above tuning.Result, ranks int, safety collectives.Safety, vet Vet) collectives.Rules {
	return Merged{Blocks: []tuning.Block{newInterpolation(below, above, ranks, safety, vet).block(above.PPN)}}.On(ranks, vet).Rules
}

// newInterpolation prefers the choice of the side of the switching point that the band is on.
func newInterpolation(below, above tuning.Result, ranks int, safety collectives.Safety, vet Vet) interpolation {
	in := interpolation{band: bandOf(ranks, below.Ranks, above.Ranks), witnesses: []tuning.Result{below, above}, safety: safety, vet: vet}
	in.prefersLast = func(op collectives.Op, bytes int) bool {
		switchAt, _ := SwitchingRanks(below, above, safety, op, bytes)
		return math.Sqrt(float64(in.low*in.high)) >= switchAt
	}
	return in
}
