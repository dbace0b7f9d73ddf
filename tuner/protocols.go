package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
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
)

// transports are tuned in this order: the slower decides more.
var transports = []protocols.Transport{protocols.Network, protocols.SharedMemory}

// tuneProtocols selects an eager limit for each transport that the layout uses.
// It aims to end by until, and must by latest.
func (r *run) tuneProtocols(ctx context.Context, until, latest time.Duration) ([]protocols.Setting, error) {
	searches, err := r.probe(ctx)
	if err != nil {
		return nil, err
	}
	var settings []protocols.Setting
	for i, search := range searches {
		if len(r.relevant(search.Ladder())) == 0 && r.Plan.isForOneProgram() {
			continue
		}
		share := (until - r.spent) / time.Duration(len(searches)-i)
		end := r.spent + share
		crossings, err := r.measureCurves(ctx, &search, settings, r.spent+portion(share, curvesShare), latest)
		if err != nil {
			return nil, err
		}
		if len(crossings) == 0 {
			continue
		}
		r.Crossings = append(r.Crossings, crossings...)
		rungs := r.relevant(search.Promising(crossings))
		if len(rungs) == 0 {
			r.note("The %s was left alone: the curves predict that a higher one slows some messages by more than max_loss.", search.Transport.LimitName())
			continue
		}
		raced, err := r.raceLimits(ctx, settings, rungs, crossings, end-portion(share, proofShare))
		if err != nil {
			return nil, err
		}
		if len(raced) == len(settings) {
			r.note("The %s was left alone: no other made the collectives faster.", search.Transport.LimitName())
			continue
		}
		if settings, err = r.prove(ctx, raced, min(end+portion(share, proofShare), latest), latest); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// relevant leaves out the rungs that move none of a program's cells.
func (r *run) relevant(rungs []protocols.Setting) []protocols.Setting {
	return slices.DeleteFunc(slices.Clone(rungs), func(rung protocols.Setting) bool { return r.Plan.isForOneProgram() && !r.movesAny(rung) })
}

// tradeOps are the collectives that a protocol setting is judged under. The
// setting is global, so alltoall, which stresses it most, is among them unless
// it is for one program.
func (r *run) tradeOps() []collectives.Op {
	if r.Plan.isForOneProgram() || slices.Contains(r.ops, collectives.Alltoall) || r.dropped(collectives.Alltoall, collectives.Candidate{}) {
		return r.ops
	}
	return append(slices.Clone(r.ops), collectives.Alltoall)
}

// raceLimits times the rungs under the collectives, and returns the settled
// settings with the smallest rung that gets the gain, if any does.
func (r *run) raceLimits(ctx context.Context, settled, rungs []protocols.Setting, crossings []protocols.Crossing, until time.Duration) ([]protocols.Setting, error) {
	// Algorithms split a size among the ranks, so larger sizes feel a limit too.
	lowest, highest := min(rungs[0].EagerLimit, rungs[0].DefaultLimit), rungs[len(rungs)-1].EagerLimit
	sizes := slices.DeleteFunc(fineSizes(r.Scope), func(bytes int) bool {
		return bytes < min(lowest/r.Ranks, r.Scope.MaxBytes) || bytes > max(2*highest, r.Scope.MinBytes)
	})
	trials := r.armTimings(r.tradeOps(), sizes)
	cost := r.costs.launch(trials)
	if affordable := int((until-r.spent)/cost)/minLimitRounds - 1; affordable < len(rungs) {
		rungs = spread(rungs, max(affordable, 1))
	}
	arms := []*arm{newArm(tuning.Choices{Protocols: settled})}
	for _, rung := range rungs {
		arms = append(arms, newArm(tuning.Choices{Protocols: append(slices.Clone(settled), rung)}))
	}
	// A lone raised limit has no rival, and is about to be put to the proof anyway.
	if len(rungs) == 1 && rungs[0].EagerLimit > rungs[0].DefaultLimit {
		return arms[1].choices.Protocols, nil
	}
	roundCost := cost * time.Duration(len(arms))
	for round := 0; round < maxLimitRounds && r.spent+roundCost*time.Duration(max(1, minLimitRounds-round)) <= until; round++ {
		if err := r.round(ctx, Limits, round, arms, trials, until+cost); err != nil {
			return nil, err
		}
	}
	return r.smallestThatGains(arms, crossings).choices.Protocols, nil
}

// spread picks some rungs evenly. The ends are the least likely to be the best.
func spread(rungs []protocols.Setting, count int) (picked []protocols.Setting) {
	for i := range count {
		picked = append(picked, rungs[(2*i+1)*len(rungs)/(2*count)])
	}
	return picked
}

// smallestThatGains climbs from arms[0], the default, through ascending limits.
// A limit that could not be compared is taken on the word of the curves, since
// verification has the last word.
func (r *run) smallestThatGains(arms []*arm, crossings []protocols.Crossing) *arm {
	base, best := arms[0], 0.0
	rungs := slices.DeleteFunc(slices.Clone(arms[1:]), func(a *arm) bool {
		_, objected := r.object(a, base)
		return objected
	})
	for _, a := range rungs {
		best = max(best, a.gain(base, isCollective).Mean)
	}
	chosen, chosenGain := base, 0.0
	for _, a := range rungs {
		gain := a.gain(base, isCollective)
		rung := a.choices.Protocols[len(a.choices.Protocols)-1]
		helps := rung.EagerLimit > rung.DefaultLimit && protocols.Helps(rung, crossings)
		// Over all cells, the few that this step moves would hide their loss. The
		// others show how fast the launches happened to be.
		moved := differing(a.choices, chosen.choices)
		step := a.gain(chosen, moved).Mean - a.gain(chosen, func(c cell) bool { return !moved(c) }).Mean
		switch {
		case !gain.Known():
			if helps || chosen == base && rung.EagerLimit > rung.DefaultLimit {
				chosen = a
			}
		case gain.Mean > chosenGain+max(stepShare*best, minStep) && (chosen == base || step > stepNoise), helps && min(step, gain.Mean-chosenGain) > -stepNoise:
			chosen, chosenGain = a, gain.Mean
		}
	}
	return chosen
}
