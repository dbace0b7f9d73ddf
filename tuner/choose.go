package tuner

import (
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/fit/predict"
	"switchpoint/internal/tuning"
)

const (
	minGain = choose.MinGain
	// switchCost, a log gain, keeps noise from cutting rules into pieces.
	switchCost = 0.03
	// riskCost, a log gain, settles near ties for the safer candidate.
	riskCost = 0.01
	// harmless is the least gain at which a candidate is not thought to lose.
	harmless = 0.95
	// finestGap is the ratio of sizes within which a switch is not refined.
	finestGap = 1.25
)

// chooseRules returns each level's rules as the race suggests them. It launches nothing.
func chooseRules(t target, raced raceResult) ruleSets {
	chosen := ruleSets{}
	for _, safety := range collectives.Levels() {
		for _, op := range t.ops() {
			chosen[safety] = append(chosen[safety], raced.offers.provable(t, raced.withoutSlivers(t, raced.winners(op, safety).rules()))...)
		}
	}
	return chosen
}

// withoutSlivers hands the sizes of a rule that is too narrow to be tested to a rule beside
// it, if that gains there too. Otherwise they would go back to the default.
func (r raceResult) withoutSlivers(t target, rules collectives.Rules) (kept collectives.Rules) {
	takes := func(rule, sliver collectives.Rule) bool {
		gains := func(bytes int) bool {
			point, known := r.Curve(rule.Op, rule.Candidate).At(bytes)
			return known && point.Gain >= minGain
		}
		return len(t.heldOut(sliver)) == 0 && r.offers.span(rule.Op, rule.Candidate) == collectives.Confined && gains(sliver.FromBytes) && gains(sliver.ToBytes)
	}
	for _, rule := range rules {
		switch last := len(kept) - 1; {
		case last < 0 || kept[last].ToBytes+1 < rule.FromBytes:
			kept = append(kept, rule)
		case kept[last].Candidate == rule.Candidate || takes(kept[last], rule):
			kept[last].ToBytes = rule.ToBytes
		case takes(rule, kept[last]):
			kept[last].ToBytes, kept[last].Candidate = rule.ToBytes, rule.Candidate
		default:
			kept = append(kept, rule)
		}
	}
	return kept
}

// winners are the best candidate at each measured size of one collective.
type winners struct {
	base     Curve
	curves   []Curve
	formulas predict.Predictor
}

// winners returns the best sequence that can be deployed.
func (r raceResult) winners(op collectives.Op, safety collectives.Safety) winners {
	w := winners{base: r.Curve(op, collectives.Candidate{}), formulas: r.predictor(op)}
	if len(w.base.Points) == 0 {
		return w
	}
	// Only candidates of one span can take turns. The first team has the default.
	teams := make([][]Curve, 2)
	for _, c := range r.Curves {
		switch {
		case c.Op != op || !safety.Allows(c.Safety):
		case c.Span == collectives.Confined:
			teams[0] = append(teams[0], c)
		case c.Span == collectives.Gapless:
			teams[1] = append(teams[1], c)
		default:
			teams = append(teams, []Curve{c})
		}
	}
	best := math.Inf(-1)
	for _, team := range slices.DeleteFunc(teams, func(team []Curve) bool { return team == nil }) {
		if sequence, total := w.bestAmong(team); total > best {
			w.curves, best = sequence, total
		}
	}
	return w
}

// bestAmong finds the sequence with the most gain, less what its switches
// cost, by dynamic programming over the sizes.
func (w winners) bestAmong(curves []Curve) (winners []Curve, total float64) {
	totals := make([]float64, len(curves))
	var origins [][]int
	for _, point := range w.base.Points {
		leader := slices.Index(totals, slices.Max(totals))
		switched := totals[leader] - switchCost
		origin := make([]int, len(curves))
		for i, curve := range curves {
			origin[i] = i
			if switched > totals[i] {
				origin[i], totals[i] = leader, switched
			}
			totals[i] += worth(curve, point.Bytes)
		}
		origins = append(origins, origin)
	}
	winners = make([]Curve, len(origins))
	winner := slices.Index(totals, slices.Max(totals))
	for i := len(origins) - 1; i >= 0; i-- {
		winners[i], winner = curves[winner], origins[i][winner]
	}
	return winners, slices.Max(totals)
}

func worth(curve Curve, bytes int) float64 {
	point, known := curve.At(bytes)
	switch {
	case curve.IsDefault():
		return 0
	case !known || point.Gain < tolerated(curve.Span):
		return math.Inf(-1)
	case curve.Safety == collectives.Fast:
		return math.Log(point.Gain/minGain) - riskCost
	}
	return math.Log(point.Gain / minGain)
}

// around returns the winner at a size, or those on both sides of it.
func (w winners) around(bytes int) []Curve {
	i, measured := w.base.Find(bytes)
	if measured {
		return w.curves[i : i+1]
	}
	return w.curves[max(i-1, 0):min(i+1, len(w.curves))]
}

// gap returns the sizes on both sides of the step to winner i.
func (w winners) gap(i int) (low, high int) { return w.base.Points[i-1].Bytes, w.base.Points[i].Bytes }

// crossing returns the first size at which winner i beats the one before it:
// where their curves cross, or else the middle of the gap.
func (w winners) crossing(i int) int {
	const steps = 32
	low, high := w.gap(i)
	before, beforeOK := w.across(w.curves[i-1], low, high)
	after, afterOK := w.across(w.curves[i], low, high)
	bytes := tuning.Blend(float64(low), float64(high), 0.5)
	if beforeOK && afterOK && before(low) < after(low) && after(high) < before(high) {
		for step := steps; step > 0; step-- {
			if size := tuning.Blend(float64(low), float64(high), float64(step)/steps); after(int(size)) < before(int(size)) {
				bytes = size
			}
		}
	}
	return max(wholeWords(int(bytes)), low+bench.WordBytes)
}

// across returns a candidate's time within a gap: its formula, which knows of
// segments and protocols, pinned to the times at both ends. A candidate without
// one, such as the default, gets a line.
func (w winners) across(curve Curve, low, high int) (func(bytes int) float64, bool) {
	fit, ok := line(curve, w.base, low, high)
	formula := func(bytes int) float64 {
		micros, _ := w.formulas.Formula(curve.Candidate, w.formulas.Ranks(), bytes)
		return micros
	}
	if !ok || formula(low) == 0 {
		return fit.Micros, ok
	}
	return func(bytes int) float64 {
		return formula(bytes) * tuning.Blend(fit.Micros(low)/formula(low), fit.Micros(high)/formula(high), tuning.Share(low, bytes, high))
	}, true
}

// rules turns the winners into rules. A winner reaches into a gap only if it does
// no harm at the far end, because times jump where the library switches its own
// algorithm or protocol, and no line foresees that.
func (w winners) rules() collectives.Rules {
	var rules collectives.Rules
	for i, winner := range w.curves {
		bytes := w.base.Points[i].Bytes
		if i > 0 && winner.Candidate == w.curves[i-1].Candidate {
			rules[len(rules)-1].ToBytes = bytes
			continue
		}
		rule := collectives.Rule{Op: w.base.Op, FromBytes: bytes, ToBytes: bytes, Candidate: winner.Candidate}
		if i > 0 {
			low, high := w.gap(i)
			previous := &rules[len(rules)-1]
			switch up, down := isHarmless(w.curves[i-1], high), isHarmless(winner, low); {
			case up && down, winner.Span != collectives.Confined:
				rule.FromBytes = w.crossing(i)
				previous.ToBytes = rule.FromBytes - 1
			case up:
				previous.ToBytes = high - 1
			case down:
				rule.FromBytes = low + 1
			}
		}
		rules = append(rules, rule)
	}
	return slices.DeleteFunc(rules, func(rule collectives.Rule) bool { return rule.IsDefault() })
}

func isHarmless(curve Curve, bytes int) bool {
	point, known := curve.At(bytes)
	return known && point.Gain >= harmless
}
