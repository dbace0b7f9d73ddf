package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// smallCheckBytes is a prime number of words, which no algorithm splits evenly.
const smallCheckBytes = 127 * bench.WordBytes

// checks returns the correctness program's trials for some choices.
func (r *run) checks(choices tuning.Choices, safety collectives.Safety) []bench.Trial {
	var trials []bench.Trial
	add := func(more ...bench.Trial) {
		for _, trial := range more {
			if !slices.Contains(trials, trial) && !r.Library.Mishandles(trial, r.Ranks) {
				trials = append(trials, trial)
			}
		}
	}
	for _, op := range append(collectives.All(), bench.ReduceScatterBlock) {
		add(bench.Checks(op, sizeOf(op, smallCheckBytes), safety)...)
	}
	for _, rule := range choices.Rules {
		// An odd count near the start: cheap, yet large enough to be split.
		bytes := min(wholeWords(max(rule.FromBytes, smallCheckBytes)+bench.WordBytes)|bench.WordBytes, wholeWords(rule.ToBytes))
		add(bench.Checks(rule.Op, sizeOf(rule.Op, bytes), safety)...)
		// Other reductions are built on these two, for non-commutative ops above all.
		if rule.Op == collectives.Reduce || rule.Op == collectives.Bcast {
			block := wholeWords(bytes/r.Ranks + bench.WordBytes)
			add(slices.DeleteFunc(slices.Concat(
				bench.Checks(collectives.Allreduce, bytes, safety),
				bench.Checks(collectives.ReduceScatter, block, safety),
				bench.Checks(bench.ReduceScatterBlock, block, safety),
			), func(t bench.Trial) bool { return t.Quirks != 0 && t.Quirks != bench.Noncommutative|bench.Gaps })...)
		}
	}
	for _, setting := range choices.Protocols {
		payload := min(setting.EagerLimit, setting.DefaultLimit) - maxHeaderBytes
		if setting.EagerLimit > setting.DefaultLimit {
			payload = r.searches[setting.Transport].Buffered
		}
		add(bench.Trial{Task: bench.Buffered, Op: bench.PingPong, Bytes: payload, Peer: r.peers(setting.Transport)[0]},
			bench.Trial{Task: bench.Check, Op: collectives.Alltoall, Bytes: wholeWords(setting.EagerLimit - maxHeaderBytes), Quirks: bench.Gaps})
	}
	return trials
}

// checkingCost predicts the time for the correctness program on the draft.
func (v *verifier) checkingCost() (cost time.Duration) {
	var safer tuning.Choices
	for _, safety := range collectives.Levels() {
		if choices := v.draft.at(safety); !choices.Equal(safer) {
			cost += v.costs.launch(v.checks(choices, safety))
			safer = choices
		}
	}
	return cost + v.costs.overhead
}

// isCorrect runs the correctness program under some choices. A call that is
// wrong under the default too is the library's fault, and does not count.
func (r *run) isCorrect(ctx context.Context, choices tuning.Choices, safety collectives.Safety) (bool, error) {
	trials := r.checks(choices, safety)
	samples, faults, err := r.check(ctx, choices, trials)
	if err != nil {
		return false, err
	}
	var doubtful []bench.Trial
	for _, trial := range trials {
		if _, passed := find(samples, trial); !passed || trial.Task == bench.Digest {
			doubtful = append(doubtful, trial)
		}
	}
	defaults, defaultFaults, err := r.check(ctx, tuning.Choices{}, doubtful)
	if err != nil {
		return false, err
	}
	for _, trial := range doubtful {
		ours, passed := find(samples, trial)
		theirs, _ := find(defaults, trial)
		dooms := func(f fault) bool { return f.dooms(trial) }
		if slices.ContainsFunc(defaultFaults, dooms) || passed && ours.Value == theirs.Value {
			continue
		}
		cause := "was not reached"
		if i := slices.IndexFunc(faults, dooms); i >= 0 {
			cause = faults[i].cause
		} else if passed {
			cause = "gave other bits"
		}
		r.note("What was selected for %s failed the correctness program and was left out: %s of %s with %s %s.",
			safety, trial.Op, units.Bytes(trial.Bytes), trial.Quirks, cause)
		return false, nil
	}
	return true, nil
}

// check runs checks to their end. Being right comes before keeping the budget.
func (r *run) check(ctx context.Context, choices tuning.Choices, trials []bench.Trial) ([]bench.Sample, []fault, error) {
	return r.persevere(ctx, Request{Phase: Checking, Choices: choices, Trials: trials}, r.spent+10*r.costs.launch(trials)+4*hangBase)
}

func find(samples []bench.Sample, trial bench.Trial) (bench.Sample, bool) {
	for _, sample := range samples {
		if trial.Limit = sample.Limit; sample.Trial == trial {
			return sample, true
		}
	}
	return bench.Sample{}, false
}
