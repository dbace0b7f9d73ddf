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

// A path is the winner at each measured size of one collective.
type path struct {
	base     tuning.Curve
	winners  []tuning.Curve
	formulas predict.Predictor
}

// path returns the best sequence of winners that can be deployed.
func (r *run) path(op collectives.Op, safety collectives.Safety) path {
	p := path{base: r.Curve(op, collectives.Candidate{}), formulas: r.predictor(op)}
	if len(p.base.Points) == 0 {
		return p
	}
	// Only candidates of one span can take turns. The first team has the default.
	teams := make([][]tuning.Curve, 2)
	for _, c := range r.Curves {
		switch {
		case c.Op != op || !safety.Allows(c.Safety):
		case c.Span == collectives.Confined:
			teams[0] = append(teams[0], c)
		case c.Span == collectives.Gapless:
			teams[1] = append(teams[1], c)
		default:
			teams = append(teams, []tuning.Curve{c})
		}
	}
	best := math.Inf(-1)
	for _, team := range slices.DeleteFunc(teams, func(team []tuning.Curve) bool { return team == nil }) {
		if winners, total := p.winnersAmong(team); total > best {
			p.winners, best = winners, total
		}
	}
	return p
}

// winnersAmong finds the sequence with the most gain, less what its switches
// cost, by dynamic programming over the sizes.
func (p path) winnersAmong(curves []tuning.Curve) (winners []tuning.Curve, total float64) {
	totals := make([]float64, len(curves))
	var origins [][]int
	for _, point := range p.base.Points {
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
	winners = make([]tuning.Curve, len(origins))
	winner := slices.Index(totals, slices.Max(totals))
	for i := len(origins) - 1; i >= 0; i-- {
		winners[i], winner = curves[winner], origins[i][winner]
	}
	return winners, slices.Max(totals)
}

func worth(curve tuning.Curve, bytes int) float64 {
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
func (p path) around(bytes int) []tuning.Curve {
	i, measured := p.base.Find(bytes)
	if measured {
		return p.winners[i : i+1]
	}
	return p.winners[max(i-1, 0):min(i+1, len(p.winners))]
}

// gap returns the sizes on both sides of the step to winner i.
func (p path) gap(i int) (low, high int) { return p.base.Points[i-1].Bytes, p.base.Points[i].Bytes }

// crossing returns the first size at which winner i beats the one before it:
// where their curves cross, or else the middle of the gap.
func (p path) crossing(i int) int {
	const steps = 32
	low, high := p.gap(i)
	before, beforeOK := p.across(p.winners[i-1], low, high)
	after, afterOK := p.across(p.winners[i], low, high)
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
func (p path) across(curve tuning.Curve, low, high int) (func(bytes int) float64, bool) {
	fit, ok := line(curve, p.base, low, high)
	formula := func(bytes int) float64 {
		micros, _ := p.formulas.Formula(curve.Candidate, p.formulas.Ranks(), bytes)
		return micros
	}
	if !ok || formula(low) == 0 {
		return fit.Micros, ok
	}
	return func(bytes int) float64 {
		return formula(bytes) * tuning.Blend(fit.Micros(low)/formula(low), fit.Micros(high)/formula(high), tuning.Share(low, bytes, high))
	}, true
}

// rules turns the path into rules. A winner reaches into a gap only if it does
// no harm at the far end, because times jump where the library switches its own
// algorithm or protocol, and no line foresees that.
func (p path) rules() collectives.Rules {
	var rules collectives.Rules
	for i, winner := range p.winners {
		bytes := p.base.Points[i].Bytes
		if i > 0 && winner.Candidate == p.winners[i-1].Candidate {
			rules[len(rules)-1].ToBytes = bytes
			continue
		}
		rule := collectives.Rule{Op: p.base.Op, FromBytes: bytes, ToBytes: bytes, Candidate: winner.Candidate}
		if i > 0 {
			low, high := p.gap(i)
			previous := &rules[len(rules)-1]
			switch up, down := isHarmless(p.winners[i-1], high), isHarmless(winner, low); {
			case up && down, winner.Span != collectives.Confined:
				rule.FromBytes = p.crossing(i)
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

func isHarmless(curve tuning.Curve, bytes int) bool {
	point, known := curve.At(bytes)
	return known && point.Gain >= harmless
}

// refined adds to sizes the crossings of all levels' paths, to be measured next.
func (r *run) refined(op collectives.Op, sizes []int) []int {
	sizes = slices.Clone(sizes)
	for _, safety := range collectives.Levels() {
		p := r.path(op, safety)
		for i := 1; i < len(p.winners); i++ {
			low, high := p.gap(i)
			if p.winners[i].Candidate == p.winners[i-1].Candidate || float64(high) < finestGap*float64(low) {
				continue
			}
			// Near the middle, so that the gap shrinks even if the lines mislead.
			share := min(max(tuning.Share(low, p.crossing(i), high), 0.3), 0.7)
			bytes := wholeWords(int(tuning.Blend(float64(low), float64(high), share)))
			taken := slices.ContainsFunc(sizes, func(size int) bool { return low < size && size < high })
			if !taken && bytes > low && !slices.Contains(heldOutSizes(r.Scope), bytes) {
				sizes = append(sizes, bytes)
			}
		}
	}
	return sizes
}
