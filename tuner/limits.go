package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// An eager limit is a knob whose values are found as the sweep runs: the probe says whose limit is
// in force, and the curves which values may pay. Each value also says which cells it moves.

const (
	// nearlyBest of the best limit's gain is enough. A higher one costs memory.
	nearlyBest = 0.95
	// A limit that leaves any size a ruinous share of its speed is out, even if it should not move that size.
	ruinous = 0.5
)

// limitFactors returns a factor for each transport whose eager limit is open and may gain.
func (found *parameters) limitFactors(ctx context.Context, t target, searches []protocols.Search, until, latest time.Duration) (factors []factor, err error) {
	searches = slices.DeleteFunc(slices.Clone(searches), func(s protocols.Search) bool {
		_, isGiven := found.settings.Named(s.Transport.LimitName())
		return isGiven || slices.Contains(t.settled, s.Transport) || len(relevant(t, s.Ladder())) == 0
	})
	for i, search := range searches {
		crossings, err := measureCurves(ctx, t, &search, found.settings, t.spent+(until-t.spent)/time.Duration(len(searches)-i), latest)
		if err != nil {
			return nil, err
		}
		found.crossings = append(found.crossings, crossings...)
		f := factor{Knob: Knob{Name: search.Transport.LimitName(), Ordered: true}}
		for _, limit := range relevant(t, search.Promising(crossings)) {
			f.settings, f.costs = append(f.settings, tuning.LimitSetting(limit)), append(f.costs, memoryCost(max(limit.EagerLimit-limit.DefaultLimit, 0)))
		}
		switch {
		case len(crossings) == 0:
		case len(f.settings) == 0:
			t.note("The %s was left alone: the curves predict that a higher one slows some messages by more than max_loss.", f.Name)
		default:
			factors = append(factors, f)
		}
	}
	return factors, nil
}

// relevant leaves out the limits that move none of a program's cells.
func relevant(t target, limits []protocols.Setting) []protocols.Setting {
	return slices.DeleteFunc(slices.Clone(limits), func(limit protocols.Setting) bool {
		return t.plan.isForOneProgram() && !t.hasHeldOut(t.movedBy(tuning.LimitSetting(limit)))
	})
}

// bestLimit returns the position of the limit nearest the default that gets the gain, or -1.
//
// A step from one limit to the next moves few cells, and over all cells noise would hide it.
// So each size is judged alone, by the launches that moved it against those that did not.
func (s screening) bestLimit(f factor, crossings []protocols.Crossing) int {
	gains, isKnown := make([]float64, len(f.settings)), false
	for _, cells := range bySize(s.cells) {
		moves := s.moverOf(f, cells)
		gain, worst, known := s.contrast(cells, func(settings Settings) bool { return slices.ContainsFunc(settings, moves) })
		for i, limit := range f.settings {
			if _, own, _ := s.contrast(cells, func(settings Settings) bool { return slices.Contains(settings, limit) }); own < math.Log(ruinous) {
				gains[i] = math.Inf(-1)
			}
			if !known || !moves(limit) {
				continue
			}
			if gains[i], isKnown = gains[i]+gain*s.weightOf(cells), true; worst < math.Log(1-s.plan.MaxLoss) {
				gains[i] = math.Inf(-1)
			}
		}
	}
	if !isKnown {
		return limitByCurves(f, crossings)
	}
	best := -1
	for i, gain := range gains {
		if gain >= max(nearlyBest*slices.Max(gains), leastCost) && (best < 0 || stepOf(f.settings[i]) < stepOf(f.settings[best])) {
			best = i
		}
	}
	return best
}

func stepOf(s Setting) float64 { return math.Abs(math.Log(s.Limit.MemoryFactor())) }

// moverOf returns a test for the limits of a factor that move some cells of one size. If none moves
// messages of that very size, it is for those that move the pieces or bundles that algorithms send.
func (s screening) moverOf(f factor, cells []cell) func(Setting) bool {
	if direct := func(limit Setting) bool {
		return limit.Name == f.Name && limit.Limit.Moves(cells[0].bytes)
	}; slices.ContainsFunc(f.settings, direct) {
		return direct
	}
	return func(limit Setting) bool {
		return limit.Name == f.Name && (s.plan.isForOneProgram() || cells[0].bytes > f.settings[0].Limit.DefaultLimit) && slices.ContainsFunc(cells, s.movedBy(limit))
	}
}

// contrast returns the log gain on some cells of the launches that pass a test over the
// others, and that at the least kind distance that each side met twice.
func (s screening) contrast(cells []cell, isOn func(Settings) bool) (gain, worst float64, known bool) {
	var weights float64
	for _, distance := range distances {
		difference, launches := s.contrastAt(distance, cells, isOn)
		if gain, weights = gain+float64(launches)*difference, weights+float64(launches); launches > 1 {
			worst = min(worst, difference)
		}
	}
	return gain / weights, worst, weights > 0
}

// contrastAt returns that gain at one distance, and how many launches the smaller side had.
func (s screening) contrastAt(distance protocols.Distance, cells []cell, isOn func(Settings) bool) (gain float64, launches int) {
	sides := map[bool][]float64{}
	for _, l := range s.launches {
		if own, isTimed := s.gainOf(l, cells, distance); isTimed {
			sides[isOn(l.settings)] = append(sides[isOn(l.settings)], own)
		}
	}
	if launches = min(len(sides[true]), len(sides[false])); launches == 0 {
		return 0, 0
	}
	return stat.Mean(sides[true], nil) - stat.Mean(sides[false], nil), launches
}

// limitByCurves is for limits that could not be compared. Verification has the last word.
func limitByCurves(f factor, crossings []protocols.Crossing) int {
	crossings = slices.DeleteFunc(slices.Clone(crossings), func(c protocols.Crossing) bool { return c.Transport != f.settings[0].Transport })
	best := -1
	for i, s := range f.settings {
		if s.Limit.EagerLimit > s.Limit.DefaultLimit && (best < 0 || protocols.Helps(s.Limit, crossings)) {
			best = i
		}
	}
	return best
}

// lowered returns the eager limit below a raised one, if that is above the default too.
func (found parameters) lowered(s Setting) (lower Settings) {
	for _, limit := range found.searches[s.Transport].Ladder() {
		if s.IsLimit() && limit.DefaultLimit < limit.EagerLimit && limit.EagerLimit < s.Limit.EagerLimit {
			lower = Settings{tuning.LimitSetting(limit)}
		}
	}
	return lower
}
