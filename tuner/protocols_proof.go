package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// proofLooks are the rounds after which an eager limit's gain is tested. With
// verification's two looks they share the false-alarm rate equally, so that
// stopping at the first success does not raise it.
var proofLooks = []int{3, 4, 6, 9, 13}

// An unproven setting is kept at the p-value worthLastLook. With a largeGain, which
// one odd launch of three can hide, it gets as far as verification at worthVerifying.
const worthVerifying, worthLastLook, largeGain = 0.15, 0.02, 1.15

// prove tests the last of some settings in fresh launches on held-out sizes.
// It drops one that gains nothing. One that promises well when the time ends
// stays, for verification to decide.
func (r *run) prove(ctx context.Context, settings []protocols.Setting, until, latest time.Duration) ([]protocols.Setting, error) {
	settled, setting := settings[:len(settings)-1], settings[len(settings)-1]
	base, tuned := newArm(tuning.Choices{Protocols: settled}), newArm(tuning.Choices{Protocols: settings})
	trials := r.armTimings(r.tradeOps(), heldOutSizes(r.Scope))
	trials = slices.DeleteFunc(trials, func(t bench.Trial) bool { return !r.movedBy(setting)(cellOf(t)) })
	cost := r.costs.launch(trials)
	rounds := 0
	var gain stats.Estimate
	for _, look := range proofLooks {
		// A program's short budget has no room to verify rules both with the limit and without.
		end := r.spent + 2*cost*time.Duration(look-rounds)
		if end > latest || end > until && (rounds > 0 || !r.Plan.isForOneProgram()) {
			break
		}
		for ; rounds < look; rounds++ {
			if err := r.round(ctx, Limits, rounds, []*arm{base, tuned}, trials, max(until, end)+cost); err != nil {
				return nil, err
			}
		}
		if gain = tuned.gain(base, isCollective); r.proves(setting, gain) {
			return settings, nil
		}
		if tuned.fault != nil || gain.Known() && gain.Mean+gain.StdErr < math.Log(minGain) {
			break
		}
	}
	promising := worthLastLook
	if gain.Mean > math.Log(largeGain) {
		promising = worthVerifying
	}
	// Left in doubt, it would keep the other transport's limit from holding.
	if tuned.fault != nil || r.isUnlikely(setting, gain, promising) || len(settled) > 0 {
		return settled, nil
	}
	return settings, nil
}

// proves takes one look at a setting's gain, and reports whether its transport
// has a proven one. A limit that is lowered later keeps the proof.
func (r *run) proves(setting protocols.Setting, gain stats.Estimate) bool {
	const verifyLooks = 2
	if gain.PPositive() < r.alpha/float64(len(transports)*(len(proofLooks)+verifyLooks)) {
		r.proven = append(r.proven, setting.Transport)
	}
	return slices.Contains(r.proven, setting.Transport)
}

// isUnlikely reports, and notes, that an unproven setting is not worth waiting
// for. Dropping it later leaves less time to verify the rules without it.
func (r *run) isUnlikely(setting protocols.Setting, gain stats.Estimate, promising float64) bool {
	unlikely := gain.Known() && (gain.PPositive() > promising || gain.Mean < math.Log(minGain))
	if unlikely {
		r.note("A %s of %s showed no clear gain: its speed-up on the sizes that it moves was %.2f.",
			setting.Transport.LimitName(), units.Bytes(setting.EagerLimit), gain.Gain().Ratio)
	}
	return unlikely
}

// movedBy picks the collectives' cells whose size a setting moves to the other
// protocol, or all of them if it moves none of the held-out sizes.
func (r *run) movedBy(setting protocols.Setting) filter {
	if !r.movesAny(setting) {
		return isCollective
	}
	return func(c cell) bool { return isCollective(c) && setting.Moves(c.bytes) }
}

func (r *run) movesAny(setting protocols.Setting) bool {
	return slices.ContainsFunc(r.timings(r.tradeOps(), heldOutSizes(r.Scope)), func(t bench.Trial) bool { return setting.Moves(t.Bytes) })
}
