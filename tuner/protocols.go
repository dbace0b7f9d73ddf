package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

const (
	minLimitRounds, maxLimitRounds = 2, 6
	// A higher limit costs memory, so it must add this share of the best gain,
	// and at least minStep, as a logarithm.
	stepShare, minStep = 0.1, 0.01
	// stepNoise is what a limit may seem to lose among the collectives and
	// still be taken for its gain on point-to-point messages.
	stepNoise = 0.04
	// mostPieces times the highest limit is the largest size that limits are raced on. Larger ones are dear.
	mostPieces = 4
)

// transports are tuned in this order: the slower decides more.
var transports = []protocols.Transport{protocols.Network, protocols.SharedMemory}

// eagerLimits are what the protocols phase found.
type eagerLimits struct {
	settings []protocols.Setting
	// proven are the transports whose setting has shown a clear gain. A limit
	// that is lowered later keeps the proof.
	proven []protocols.Transport
	// evidence is the gain so far of the settings that are still in doubt.
	evidence  map[protocols.Setting]stats.Estimate
	searches  map[protocols.Transport]protocols.Search
	crossings []protocols.Crossing
}

// inForce returns a transport's limit under the settings, or 0 if it is not known.
func (e eagerLimits) inForce(transport protocols.Transport) int {
	if i := slices.IndexFunc(e.settings, func(s protocols.Setting) bool { return s.Transport == transport }); i >= 0 {
		return e.settings[i].EagerLimit
	}
	return e.searches[transport].DefaultLimit
}

// tuneProtocols selects an eager limit for each transport that the layout uses.
// It takes over the partition's. It aims to end by until, and must by latest.
func tuneProtocols(ctx context.Context, t target, until, latest time.Duration) (eagerLimits, error) {
	found := eagerLimits{searches: map[protocols.Transport]protocols.Search{}, evidence: map[protocols.Setting]stats.Estimate{}}
	searches, err := probe(ctx, t)
	if err != nil {
		return found, err
	}
	for _, search := range searches {
		found.searches[search.Transport] = search
	}
	searches = slices.DeleteFunc(searches, func(s protocols.Search) bool {
		i := slices.IndexFunc(t.limits, func(limit protocols.Setting) bool { return limit.Transport == s.Transport && limit.Layer == s.Layer })
		if i >= 0 {
			found.settings, found.proven = append(found.settings, t.limits[i]), append(found.proven, s.Transport)
		}
		return i >= 0 || slices.Contains(t.settled, s.Transport) || len(s.Ladder()) == 0
	})
	for i, search := range searches {
		if len(relevant(t, search.Ladder())) == 0 && t.plan.isForOneProgram() {
			continue
		}
		share, name := (until-t.spent)/time.Duration(len(searches)-i), search.Transport.LimitName()
		end := t.spent + share
		crossings, err := measureCurves(ctx, t, &search, found.settings, t.spent+portion(share, curvesShare), latest)
		if err != nil {
			return found, err
		} else if len(crossings) == 0 {
			continue
		}
		found.crossings = append(found.crossings, crossings...)
		limits := relevant(t, search.Promising(crossings))
		if len(limits) == 0 {
			t.note("The %s was left alone: the curves predict that a higher one slows some messages by more than max_loss.", name)
			continue
		}
		raced, err := raceLimits(ctx, t, found.settings, limits, crossings, end-portion(share, proofShare))
		if err != nil {
			return found, err
		} else if len(raced) == len(found.settings) {
			t.note("The %s was left alone: no other made the collectives faster.", name)
			continue
		}
		var gain stats.Estimate
		if found.settings, gain, err = prove(ctx, t, raced, min(end+portion(share, proofShare), latest), latest); err != nil {
			return found, err
		} else if isProof(t, gain) {
			found.proven = append(found.proven, search.Transport)
		}
		found.evidence[raced[len(raced)-1]] = gain
	}
	return found, nil
}

// relevant leaves out the limits that move none of a program's cells.
func relevant(t target, limits []protocols.Setting) []protocols.Setting {
	return slices.DeleteFunc(slices.Clone(limits), func(limit protocols.Setting) bool { return t.plan.isForOneProgram() && !t.movesAny(limit) })
}

// raceLimits times the limits under the collectives, and returns the settled
// settings with the smallest limit that gets the gain, if any does.
func raceLimits(ctx context.Context, t target, settled, limits []protocols.Setting, crossings []protocols.Crossing, until time.Duration) ([]protocols.Setting, error) {
	// Algorithms bundle blocks, so smaller sizes feel a limit too, and split them, so larger ones do.
	lowest, highest := min(limits[0].EagerLimit, limits[0].DefaultLimit), limits[len(limits)-1].EagerLimit
	sizes := slices.DeleteFunc(fineSizes(t.scope), func(bytes int) bool {
		return bytes < min(lowest/t.layout.Ranks, t.scope.MaxBytes) || bytes > max(highest*min(t.layout.Ranks, mostPieces), t.scope.MinBytes)
	})
	trials := t.deployedTimings(t.tradeOps(), sizes)
	cost := t.costs.launch(trials)
	if affordable := int((until-t.spent)/cost)/minLimitRounds - 1; affordable < len(limits) {
		limits = spread(limits, max(affordable, 1))
	}
	configurations := []*configuration{newConfiguration(Choices{Protocols: settled})}
	for _, limit := range limits {
		configurations = append(configurations, newConfiguration(Choices{Protocols: append(slices.Clone(settled), limit)}))
	}
	// A lone raised limit has no rival, and is about to be put to the proof anyway.
	if len(limits) == 1 && limits[0].EagerLimit > limits[0].DefaultLimit {
		return configurations[1].choices.Protocols, nil
	}
	roundCost := cost * time.Duration(len(configurations))
	for round := 0; round < maxLimitRounds && t.spent+roundCost*time.Duration(max(1, minLimitRounds-round)) <= until; round++ {
		if err := t.round(ctx, Limits, round, configurations, trials, until+cost); err != nil {
			return nil, err
		}
	}
	return smallestThatGains(t, configurations, crossings).choices.Protocols, nil
}

// spread picks some limits evenly. The ends are the least likely to be the best.
func spread(limits []protocols.Setting, count int) (picked []protocols.Setting) {
	for i := range count {
		picked = append(picked, limits[(2*i+1)*len(limits)/(2*count)])
	}
	return picked
}

// smallestThatGains climbs from configurations[0], the default, through ascending limits.
// A limit that could not be compared is taken on the word of the curves, since
// verification has the last word.
func smallestThatGains(t target, configurations []*configuration, crossings []protocols.Crossing) *configuration {
	base, best := configurations[0], 0.0
	limits := slices.DeleteFunc(slices.Clone(configurations[1:]), func(a *configuration) bool {
		_, found := findDefect(t, a, base)
		return found
	})
	for _, a := range limits {
		best = max(best, a.gain(base, isCollective).Mean)
	}
	chosen, chosenGain := base, 0.0
	for _, a := range limits {
		gain := a.gain(base, isCollective)
		limit := a.choices.Protocols[len(a.choices.Protocols)-1]
		helps := limit.EagerLimit > limit.DefaultLimit && protocols.Helps(limit, crossings)
		// Over all cells, the few that this step moves would hide their loss. The
		// others show how fast the launches happened to be.
		moved := t.differing(a.choices, chosen.choices)
		step := a.gain(chosen, moved).Mean - a.gain(chosen, func(c cell) bool { return !moved(c) }).Mean
		switch {
		case !gain.Known():
			if helps || chosen == base && limit.EagerLimit > limit.DefaultLimit {
				chosen = a
			}
		case gain.Mean > chosenGain+max(stepShare*best, minStep) && (chosen == base || step > stepNoise), helps && min(step, gain.Mean-chosenGain) > -stepNoise:
			chosen, chosenGain = a, gain.Mean
		}
	}
	return chosen
}
