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
	family := slices.DeleteFunc(slices.Clone(results), func(r tuning.Result) bool { return r.Layout != tuning.Packed(r.Ranks, ppn) })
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

// Blocks returns the rules for each rank count from a family's first to its last.
func Blocks(family []tuning.Result, safety collectives.Safety, vet Vet) []tuning.Block {
	var blocks []tuning.Block
	for i, result := range family {
		if i > 0 {
			for ranks := family[i-1].Ranks + 1; ranks < result.Ranks; ranks++ {
				blocks = append(blocks, tuning.Block{Ranks: ranks, PPN: result.PPN, Rules: Between(family[i-1], result, ranks, safety, vet)})
			}
		}
		rules := slices.DeleteFunc(slices.Clone(result.Level(safety).Rules), func(rule collectives.Rule) bool {
			offer, _ := vet(rule.Op, rule.Candidate, result.Ranks)
			return len(family) > 1 && offer.Span != collectives.Confined // it would reach the other counts
		})
		blocks = append(blocks, tuning.Block{Ranks: result.Ranks, PPN: result.PPN, Rules: rules})
	}
	return blocks
}

// Between returns the rules for a rank count between two measured ones. A
// candidate needs a verified rule on one side, and a gain on both.
func Between(below, above tuning.Result, ranks int, safety collectives.Safety, vet Vet) collectives.Rules {
	var rules collectives.Rules
	for _, op := range collectives.All() {
		edges := edgesOf(op, below.Level(safety).Rules, above.Level(safety).Rules)
		for i := 1; i < len(edges); i++ {
			rule := collectives.Rule{Op: op, FromBytes: edges[i-1], ToBytes: edges[i] - 1}
			rule.Candidate = supported(below, above, ranks, safety, rule, vet)
			switch last := len(rules) - 1; {
			case rule.IsDefault():
			case last >= 0 && rules[last].Covers(op, rule.FromBytes-1) && rules[last].Candidate == rule.Candidate:
				rules[last].ToBytes = rule.ToBytes
			default:
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// edgesOf returns the sizes at which either side's choice changes.
func edgesOf(op collectives.Op, below, above collectives.Rules) []int {
	var edges []int
	for _, rule := range slices.Concat(below, above) {
		if rule.Op == op {
			edges = append(edges, rule.FromBytes, rule.ToBytes+1)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// supported picks for a range of sizes in which neither side's choice changes.
func supported(below, above tuning.Result, ranks int, safety collectives.Safety, span collectives.Rule, vet Vet) collectives.Candidate {
	sides := []tuning.Result{below, above}
	middle := (span.FromBytes + span.ToBytes) / 2
	if switchAt, _ := SwitchingRanks(below, above, safety, span.Op, middle); float64(ranks) >= switchAt {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		candidate := side.Level(safety).Rules.Choice(span.Op, middle)
		offer, runs := vet(span.Op, candidate, ranks)
		if !candidate.IsDefault() && runs && offer.Span == collectives.Confined && offer.MinBytes <= span.FromBytes &&
			supports(below, ranks, safety, span, candidate) && supports(above, ranks, safety, span, candidate) {
			return candidate
		}
	}
	return collectives.Candidate{}
}

// supports reports whether a result shows a gain over a range of sizes that is
// large enough to survive what the other rank count may cost the candidate.
func supports(result tuning.Result, ranks int, safety collectives.Safety, span collectives.Rule, candidate collectives.Candidate) bool {
	cost := handicap(span.Op, candidate, result.Ranks, ranks, span.ToBytes)
	if cost < MinGain && result.Level(safety).Rules.Choice(span.Op, span.FromBytes) == candidate {
		return true
	}
	sizes := []int{span.FromBytes, span.ToBytes}
	for _, point := range result.Curve(span.Op, candidate).Points {
		if span.Covers(span.Op, point.Bytes) {
			sizes = append(sizes, point.Bytes)
		}
	}
	return !slices.ContainsFunc(sizes, func(bytes int) bool { return gain(result, span.Op, bytes, candidate) < MinGain*cost })
}
