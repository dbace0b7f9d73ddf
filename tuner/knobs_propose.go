package tuner

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"switchpoint/collectives"
	"switchpoint/internal/fit/search"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

const (
	// sizeBands are small, middling and large calls.
	sizeBands = 3
	// A setting acts on the bands where it gains actingShare of its most.
	actingShare = 0.35
	// farTolerance is the loss that noise may feign in a few launches between far cores.
	farTolerance = 0.1
)

// A proposal is a setting that the screening has selected.
type proposal struct {
	Setting
	cost float64
	// fromBytes and toBytes are the sizes on which it seemed to gain. Its proof has no need of the others' noise.
	fromBytes, toBytes int
	// expected is what the screening saw it gain over all cells, and share what it gains alone of all that was proposed.
	expected, share float64
	// partners are those without which it seemed to gain less than half as much.
	partners Settings
	// gain is what it adds on its own sizes, in fresh launches.
	gain stats.Estimate
}

func settingsOf(proposals []proposal) (settings Settings) {
	for _, p := range proposals {
		settings = append(settings, p.Setting)
	}
	return settings
}

// weightsOf returns how much each of some cells counts. Sizes count alike, however many cells each has.
func (p Plan) weightsOf(cells []cell) map[cell]float64 {
	weights, total := map[cell]float64{}, 0.0
	for _, group := range bySize(cells) {
		for _, c := range group {
			if weights[c] = p.weight(c); !p.isForOneProgram() {
				weights[c] /= float64(len(group))
			}
			total += weights[c]
		}
	}
	for c := range weights {
		weights[c] /= total
	}
	return weights
}

// bandsOf groups the cells that knobs are likely to move alike: by size, and apart from those a collective that has knobs of its own.
func bandsOf(cells []cell, factors []factor) (bands [][]cell) {
	cells = slices.Clone(cells)
	for _, op := range collectives.All() {
		if isOwn := func(c cell) bool { return describe(c.op).Op == op }; slices.ContainsFunc(factors, func(f factor) bool { return f.Op == op }) {
			bands = append(bands, slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return !isOwn(c) }))
			cells = slices.DeleteFunc(cells, isOwn)
		}
	}
	groups := bySize(cells)
	for i := range sizeBands {
		bands = append(bands, slices.Concat(groups[len(groups)-(i+1)*len(groups)/sizeBands:len(groups)-i*len(groups)/sizeBands]...))
	}
	return slices.DeleteFunc(bands, func(band []cell) bool { return len(band) == 0 })
}

// propose returns the settings that a safety level should add to some others, the strongest first.
func (s screening) propose(have Settings, safety collectives.Safety, crossings []protocols.Crossing) (proposals []proposal) {
	from, free := make(search.Point, len(s.factors)), make([]bool, len(s.factors))
	for i, f := range s.factors {
		from[i] = 1 + slices.IndexFunc(f.settings, func(setting Setting) bool { return slices.Contains(have, setting) })
		free[i] = f.settings[0].Safety == safety && (!f.NearOnly || !s.plan.AssumeFarCores || s.holdsWhenFar(f))
	}
	best := s.model.Best(from, func(i int) bool { return free[i] })
	for i, f := range s.factors {
		if free[i] && f.isLimit() {
			best[i] = 1 + s.bestLimit(f, crossings)
		}
	}
	for i, f := range s.factors {
		if free[i] && best[i] > 0 && !math.IsInf(f.costs[best[i]-1], 1) {
			proposals = append(proposals, s.proposalOf(best, i))
		}
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(b.expected-b.cost, a.expected-a.cost) })
	return proposals
}

// holdsWhenFar reports whether a knob was tried between far cores, and lost in no band there.
func (s screening) holdsWhenFar(f factor) bool {
	return !slices.ContainsFunc(s.bands, func(band []cell) bool {
		gain, launches := s.contrastAt(protocols.Far, band, func(settings Settings) bool { _, isSet := settings.Named(f.Name); return isSet })
		return launches < 2 || gain < math.Log(1-farTolerance)
	})
}

// proposalOf describes one factor's value at a point. Another may stand in for it, so it is seen alone too.
func (s screening) proposalOf(point search.Point, i int) proposal {
	p := proposal{Setting: s.factors[i].settings[point[i]-1], cost: s.factors[i].costs[point[i]-1], toBytes: s.scope.MaxBytes}
	alone := make(search.Point, len(point))
	alone[i] = point[i]
	gains := s.model.Gains(point)
	if len(gains) == 0 {
		return p
	}
	added := s.added(point, i)
	for j, value := range point {
		if j != i && value > 0 && s.added(atDefault(point, j), i) < added/2 {
			p.partners = append(p.partners, s.factors[j].settings[value-1])
		}
	}
	p.share = floats.Dot(s.model.Gains(alone), s.Weights) / floats.Dot(gains, s.Weights)
	floats.Sub(gains, s.model.Gains(atDefault(point, i)))
	for b, gain := range s.model.Gains(alone) {
		gains[b] = s.Weights[b] * max(gains[b], gain)
	}
	if p.expected = floats.Sum(gains); p.IsLimit() || floats.Max(gains) <= 0 {
		return p
	}
	p.fromBytes, p.toBytes = math.MaxInt, 0
	for b, band := range s.bands {
		for _, c := range band {
			if gains[b] >= actingShare*floats.Max(gains) {
				p.fromBytes, p.toBytes = min(p.fromBytes, c.bytes), max(p.toBytes, min(2*c.bytes, s.scope.MaxBytes))
			}
		}
	}
	return p
}

// added returns what one factor's value seems to add to a point.
func (s screening) added(point search.Point, i int) float64 {
	return floats.Dot(s.model.Gains(point), s.Weights) - floats.Dot(s.model.Gains(atDefault(point, i)), s.Weights)
}

// atDefault returns a point with one factor put back.
func atDefault(point search.Point, i int) search.Point {
	point = slices.Clone(point)
	point[i] = 0
	return point
}

// actedOnBy picks the cells on which some proposals are judged, or all that
// they may move if none of those is held out.
func (t target) actedOnBy(proposals ...proposal) filter {
	acts := func(c cell) bool {
		return slices.ContainsFunc(proposals, func(p proposal) bool {
			return t.movedBy(p.Setting)(c) && (!c.op.HasSize() || p.fromBytes <= c.bytes && c.bytes <= p.toBytes)
		})
	}
	if !t.hasHeldOut(acts) {
		return isCollective
	}
	return acts
}

// noteOutcomes says what became of the eager limits and the site's knobs that were not
// proposed, and returns the names of all that were screened.
func (s screening) noteOutcomes(proposed map[string]proposal) (names []string) {
	for i, f := range s.factors {
		names = append(names, f.Name)
		switch _, isProposed := proposed[f.Name]; {
		case isProposed:
		case f.isLimit():
			s.note("The %s was left alone: no other made the collectives faster.", f.Name)
		case f.Site && s.model.Matters(i):
			s.note("The site's knob %s was left alone: none of its values gained enough in %d launches.", f.Name, len(s.launches))
		case f.Site:
			s.note("The site's knob %s was left alone: the library takes its values, but they had no effect on the times in %d launches.", f.Name, len(s.launches))
		}
	}
	return names
}

func hasKnob(result Result, name string) bool {
	_, has := result.Level(collectives.Fast).Knobs.Named(name)
	return has
}
