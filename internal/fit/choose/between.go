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

// Blocks returns the rules for the rank counts from a family's first to its last:
// a block for each result, and one for each band between them.
func Blocks(family []tuning.Result, safety collectives.Safety, vet Vet) []tuning.Block {
	var blocks []tuning.Block
	for i, result := range family {
		for i > 0 && blocks[len(blocks)-1].Last()+1 < result.Ranks {
			blocks = append(blocks, newInterpolation(family[i-1], result, blocks[len(blocks)-1].Last()+1, safety, vet).block())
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
func Between(below, above tuning.Result, ranks int, safety collectives.Safety, vet Vet) (rules collectives.Rules) {
	block := newInterpolation(below, above, ranks, safety, vet).block()
	for _, rule := range block.Rules {
		if offer, _ := vet(rule.Op, rule.Candidate, ranks); offer.ByTotal {
			rule = block.Rescale(rule, ranks)
		}
		if rule.FromBytes <= rule.ToBytes {
			rules = append(rules, rule)
		}
	}
	return rules
}

// An interpolation chooses for a band between two results. A candidate needs a
// verified rule on one side and a gain on both, and must suit all of the band.
type interpolation struct {
	band
	below, above tuning.Result
	safety       collectives.Safety
	vet          Vet
}

func newInterpolation(below, above tuning.Result, ranks int, safety collectives.Safety, vet Vet) interpolation {
	return interpolation{bandOf(ranks, below.Ranks, above.Ranks), below, above, safety, vet}
}

func (in interpolation) block() tuning.Block {
	block := tuning.Block{Ranks: in.low, Further: in.high - in.low, PPN: in.above.PPN}
	for _, op := range collectives.All() {
		block.Rules = append(block.Rules, in.confined(in.rules(op))...)
	}
	return block
}

func (in interpolation) rules(op collectives.Op) (rules collectives.Rules) {
	edges := edgesOf(op, in.below.Level(in.safety).Rules, in.above.Level(in.safety).Rules)
	for i := 1; i < len(edges); i++ {
		rule := collectives.Rule{Op: op, FromBytes: edges[i-1], ToBytes: edges[i] - 1}
		rule.Candidate = in.choice(rule)
		switch last := len(rules) - 1; {
		case rule.IsDefault():
		case last >= 0 && rules[last].Covers(op, rule.FromBytes-1) && rules[last].Candidate == rule.Candidate:
			rules[last].ToBytes = rule.ToBytes
		default:
			rules = append(rules, rule)
		}
	}
	return rules
}

// confined keeps rules that go by the total over all ranks from sizes that they
// are not fit for. On the band's last count such a rule starts at a smaller size a
// rank than on its first. It may take those sizes from the rule before it if it
// gains there too, and otherwise starts later.
func (in interpolation) confined(rules collectives.Rules) (kept collectives.Rules) {
	for _, rule := range rules {
		if offer, _ := in.vet(rule.Op, rule.Candidate, in.high); offer.ByTotal && in.high > in.low {
			taken := rule
			taken.FromBytes, taken.ToBytes = rule.FromBytes*in.low/in.high, rule.FromBytes-1
			isRuled := func(bytes int) bool { return !rules.Choice(rule.Op, bytes).IsDefault() }
			isGapless := isRuled(taken.FromBytes) && !slices.ContainsFunc(rules, func(r collectives.Rule) bool {
				return taken.Covers(r.Op, r.ToBytes+1) && !isRuled(r.ToBytes+1)
			})
			if !isGapless || !in.allows(taken) {
				rule.FromBytes = (rule.FromBytes*in.high + in.low - 1) / in.low
			}
		}
		if rule.FromBytes <= rule.ToBytes {
			kept = append(kept, rule)
		}
	}
	return kept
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

// choice picks for a range of sizes in which neither side's choice changes.
func (in interpolation) choice(span collectives.Rule) collectives.Candidate {
	sides := []tuning.Result{in.below, in.above}
	middle := (span.FromBytes + span.ToBytes) / 2
	switchAt, _ := SwitchingRanks(in.below, in.above, in.safety, span.Op, middle)
	if math.Sqrt(float64(in.low*in.high)) >= switchAt {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		if span.Candidate = side.Level(in.safety).Rules.Choice(span.Op, middle); !span.IsDefault() && in.allows(span) {
			return span.Candidate
		}
	}
	return collectives.Candidate{}
}

// allows reports whether a rule runs as itself on all of the band, and both sides support it.
func (in interpolation) allows(rule collectives.Rule) bool {
	counts := in.hardest()
	for _, ranks := range counts {
		if offer, runs := in.vet(rule.Op, rule.Candidate, ranks); !runs || offer.Span != collectives.Confined || offer.MinBytes > rule.FromBytes {
			return false
		}
	}
	uneven := unevenness(rule.Op, rule.Candidate, rule.ToBytes, counts...)
	return in.supports(in.below, rule, uneven) && in.supports(in.above, rule, uneven)
}

// supports reports whether a result shows a gain over a rule's sizes that is
// large enough to survive the candidate's unevenness on the band.
func (in interpolation) supports(result tuning.Result, span collectives.Rule, uneven float64) bool {
	candidate := span.Candidate
	cost := max(1, uneven/unevenness(span.Op, candidate, span.ToBytes, result.Ranks))
	isVerified := slices.ContainsFunc(result.Level(in.safety).Rules, func(r collectives.Rule) bool {
		return r.Candidate == candidate && r.Covers(span.Op, span.FromBytes) && r.Covers(span.Op, span.ToBytes)
	})
	if cost < MinGain && isVerified {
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
