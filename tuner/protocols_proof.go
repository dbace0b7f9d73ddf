package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// proofLooks are the rounds after which an eager limit's gain is tested. With
// verification's two looks they share the false-alarm rate equally, so that
// stopping at the first success does not raise it.
var proofLooks = []int{3, 6, 8, 11, 16}

// An unproven setting is kept at the p-value worthLastLook. With a largeGain, which
// one odd launch of three can hide, it gets as far as verification at worthVerifying.
const worthVerifying, worthLastLook, largeGain = 0.15, 0.02, 1.15

// prove tests the last of some settings in fresh launches on held-out sizes.
// It drops one that gains nothing. One that promises well when the time ends
// stays, for verification to decide.
func prove(ctx context.Context, t target, settings []protocols.Setting, until, latest time.Duration) (
	kept []protocols.Setting, gain stats.Estimate, err error,
) {
	settled, setting := settings[:len(settings)-1], settings[len(settings)-1]
	base, tuned := newConfiguration(Choices{Protocols: settled}), newConfiguration(Choices{Protocols: settings})
	trials := t.deployedTimings(t.tradeOps(), heldOutSizes(t.scope))
	moved := t.movedBy(setting)
	trials = slices.DeleteFunc(trials, func(trial bench.Trial) bool { return !moved(cellOf(trial)) })
	cost := t.costs.launch(trials)
	rounds := 0
	for _, look := range proofLooks {
		// A program's short budget has no room to verify rules both with the limit and without.
		end := t.spent + 2*cost*time.Duration(look-rounds)
		if end > latest || end > until && (rounds > 0 || !t.plan.isForOneProgram()) {
			break
		}
		for ; rounds < look; rounds++ {
			if err := t.round(ctx, Limits, rounds, []*configuration{base, tuned}, trials, max(until, end)+cost); err != nil {
				return nil, gain, err
			}
		}
		if gain = tuned.gain(base, isCollective); isProof(t, gain) {
			return settings, gain, nil
		}
		if tuned.fault != nil || gain.Known() && gain.Mean+gain.StdErr < math.Log(minGain) {
			break
		}
	}
	promising := worthLastLook
	if gain.Mean > math.Log(largeGain) {
		promising = worthVerifying
	}
	switch {
	case tuned.fault != nil:
	case isUnlikely(gain, promising):
		noteNoGain(t, setting, gain)
	// Beside another limit, one in doubt would keep that from holding.
	case len(settled) == 0:
		return settings, gain, nil
	}
	return settled, stats.Estimate{}, nil
}

// isProof reports whether one look at a setting's gain proves it.
func isProof(t target, gain stats.Estimate) bool {
	const verifyLooks = 2
	return gain.PPositive() < t.alpha/float64(len(transports)*(len(proofLooks)+verifyLooks))
}

// isUnlikely reports that an unproven setting is not worth waiting for. Dropping
// it later leaves less time to verify the rules without it.
func isUnlikely(gain stats.Estimate, promising float64) bool {
	return gain.Known() && (gain.Nominal().PPositive() > promising || gain.Mean < math.Log(minGain))
}

func noteNoGain(t target, setting protocols.Setting, gain stats.Estimate) {
	t.note("A %s of %s showed no clear gain: its speed-up on the sizes that it moves was %.2f.",
		setting.Transport.LimitName(), units.Bytes(setting.EagerLimit), gain.Gain().Ratio)
}

// movedBy picks the collectives' cells whose messages a setting may move to the other
// protocol, or all of them if it moves none of the held-out sizes.
func (t target) movedBy(setting protocols.Setting) filter {
	if !t.movesAny(setting) {
		return isCollective
	}
	return func(c cell) bool { return isCollective(c) && t.moves(setting, c) }
}

func (t target) movesAny(setting protocols.Setting) bool {
	return slices.ContainsFunc(t.timings(t.tradeOps(), heldOutSizes(t.scope)), func(trial bench.Trial) bool { return t.moves(setting, cellOf(trial)) })
}

// moves reports whether a setting changes the protocol of any message that a cell may send.
func (t target) moves(setting protocols.Setting, c cell) bool {
	return setting.MovesAny(describe(c.op).Messages(c.bytes, t.layout.Ranks))
}
