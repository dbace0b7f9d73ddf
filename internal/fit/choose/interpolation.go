package choose

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// An interpolation chooses for a band that was not measured. A candidate needs a verified
// rule on one of the results around it and a gain on all, and must suit all of the band.
type interpolation struct {
	band
	// witnesses are those results. The first one's choice is preferred, unless prefersLast says otherwise.
	witnesses   []tuning.Result
	prefersLast func(op collectives.Op, bytes int) bool
	// risk, if set, says by how much a rule may do worse on the band than on the witnesses.
	risk   func(collectives.Rule) float64
	safety collectives.Safety
	vet    Vet
}

func (in interpolation) block(ppn int) tuning.Block {
	block := tuning.Block{Ranks: in.low, Further: in.high - in.low, PPN: ppn}
	for _, op := range collectives.Every() {
		block.Rules = append(block.Rules, in.confined(in.pieces(op, nil, in.choice))...)
	}
	return block
}

// blockUnder is block for settings that the witnesses may not have had.
func (in interpolation) blockUnder(settings tuning.Settings, ppn int) tuning.Block {
	block := in.block(ppn)
	block.Rules = in.supported(block.Rules, settings)
	return block
}

// supported returns the parts of some rules that all witnesses support under some settings.
func (in interpolation) supported(rules collectives.Rules, settings tuning.Settings) (kept collectives.Rules) {
	if len(in.witnesses) == 0 {
		return nil
	}
	whole := rules
	for _, witness := range in.witnesses {
		rules = measuredUnder(rules, witness, in.safety, settings)
	}
	for _, op := range collectives.Every() {
		pieces := in.pieces(op, rules, func(span collectives.Rule) collectives.Candidate {
			if span.Candidate = rules.Choice(op, span.FromBytes); span.IsDefault() || !in.allows(span) {
				return collectives.Candidate{}
			}
			return span.Candidate
		})
		// Rules that are whole have been confined already.
		if slices.ContainsFunc(whole, func(r collectives.Rule) bool { return r.Op == op && !slices.Contains(pieces, r) }) {
			pieces = in.confined(pieces)
		}
		kept = append(kept, pieces...)
	}
	return kept
}

// pieces cuts the sizes wherever a witness's choice changes, or one of some more rules, and picks for each piece.
func (in interpolation) pieces(op collectives.Op, more collectives.Rules, pick func(collectives.Rule) collectives.Candidate) (rules collectives.Rules) {
	for _, witness := range in.witnesses {
		more = slices.Concat(more, witness.Level(in.safety).Rules)
	}
	edges := edgesOf(op, more)
	for i := 1; i < len(edges); i++ {
		span := collectives.Rule{Op: op, FromBytes: edges[i-1], ToBytes: edges[i] - 1}
		if more.Choice(op, span.FromBytes).IsDefault() {
			continue
		}
		for _, rule := range picked(span, pick) {
			if last := len(rules) - 1; last >= 0 && rules[last].Covers(op, rule.FromBytes-1) && rules[last].Candidate == rule.Candidate {
				rules[last].ToBytes = rule.ToBytes
			} else {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// picked returns a rule for a span, or else for its parts, down to two octaves. Gains
// are smallest at a rule's ends, and those must not cost it the sizes between.
func picked(span collectives.Rule, pick func(collectives.Rule) collectives.Candidate) collectives.Rules {
	rule, lower, upper := span, span, span
	if rule.Candidate = pick(span); !rule.IsDefault() {
		return collectives.Rules{rule}
	} else if span.ToBytes <= 4*max(span.FromBytes, 1) {
		return nil
	}
	upper.FromBytes = powerBelow(int(2 * math.Sqrt(float64(max(span.FromBytes, 1))*float64(span.ToBytes))))
	lower.ToBytes = upper.FromBytes - 1
	return append(picked(lower, pick), picked(upper, pick)...)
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

// edgesOf returns the sizes at which any of some rules begins or ends.
func edgesOf(op collectives.Op, rules collectives.Rules) []int {
	var edges []int
	for _, rule := range rules {
		if rule.Op == op {
			edges = append(edges, rule.FromBytes, rule.ToBytes+1)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// choice picks for a range of sizes in which no witness's choice changes.
func (in interpolation) choice(span collectives.Rule) collectives.Candidate {
	sides, middle := slices.Clone(in.witnesses), (span.FromBytes+span.ToBytes)/2
	if in.prefersLast != nil && in.prefersLast(span.Op, middle) {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		if span.Candidate = side.Level(in.safety).Rules.Choice(span.Op, middle); !span.IsDefault() && in.allows(span) {
			return span.Candidate
		}
	}
	return collectives.Candidate{}
}

// allows reports whether a rule runs as itself on all of the band, and all witnesses support it.
func (in interpolation) allows(rule collectives.Rule) bool {
	counts := in.hardest()
	for _, ranks := range counts {
		if offer, runs := in.vet(rule.Op, rule.Candidate, ranks); !runs || offer.Span != collectives.Confined || offer.MinBytes > rule.FromBytes {
			return false
		}
	}
	uneven, risk := unevenness(rule.Op, rule.Candidate, rule.ToBytes, counts...), 1.0
	if in.risk != nil {
		risk = in.risk(rule)
	}
	return !slices.ContainsFunc(in.witnesses, func(witness tuning.Result) bool {
		return !in.supports(witness, rule, risk*max(1, uneven/unevenness(rule.Op, rule.Candidate, rule.ToBytes, witness.Ranks)))
	})
}

// supports reports whether a result shows a gain over a rule's sizes that is large enough to survive some cost.
func (in interpolation) supports(result tuning.Result, span collectives.Rule, cost float64) bool {
	if cost < MinGain && verifies(result, in.safety, span) {
		return true
	}
	sizes := []int{span.FromBytes, span.ToBytes}
	for _, point := range result.Curve(span.Op, span.Candidate).Points {
		if span.Covers(span.Op, point.Bytes) {
			sizes = append(sizes, point.Bytes)
		}
	}
	// A cost that is not a number supports nothing.
	return !slices.ContainsFunc(sizes, func(bytes int) bool { return !(measuredGain(result, in.safety, span, bytes) >= MinGain*cost) })
}

// verifies reports whether one of a result's rules holds all of another.
func verifies(result tuning.Result, safety collectives.Safety, span collectives.Rule) bool {
	return slices.ContainsFunc(result.Level(safety).Rules, func(r collectives.Rule) bool {
		return r.Candidate == span.Candidate && r.Covers(span.Op, span.FromBytes) && r.Covers(span.Op, span.ToBytes)
	})
}

// measuredGain is gain, but a verified rule's ends have the gain of the nearest size that was timed.
func measuredGain(result tuning.Result, safety collectives.Safety, span collectives.Rule, bytes int) float64 {
	if points := result.Curve(span.Op, span.Candidate).Points; len(points) > 0 && verifies(result, safety, span) {
		bytes = min(max(bytes, points[0].Bytes), points[len(points)-1].Bytes)
	}
	return gain(result, span.Op, bytes, span.Candidate)
}
