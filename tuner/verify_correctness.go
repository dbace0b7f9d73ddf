package tuner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
)

// The sizes are prime numbers of words, which no algorithm splits evenly. The large one takes several fragments.
const smallCheckBytes, largeCheckBytes = 127 * bench.WordBytes, 40009 * bench.WordBytes

// checks returns the correctness program's trials for some choices.
func checks(t target, d draft, choices Choices, safety collectives.Safety) []bench.Trial {
	var trials []bench.Trial
	add := func(more ...bench.Trial) {
		for _, trial := range more {
			if !slices.Contains(trials, trial) && !t.library.Mishandles(trial, t.layout.Ranks) {
				trials = append(trials, trial)
			}
		}
	}
	for _, op := range collectives.Every() {
		if !op.IsMore() || op == bench.ReduceScatterBlock || slices.Contains(t.ops(), op) {
			add(bench.Checks(op, t.callSize(op, smallCheckBytes), safety)...)
		}
	}
	for _, rule := range choices.Rules {
		// An odd count near the start: cheap, yet large enough to be split.
		bytes := min(wholeWords(max(rule.FromBytes, smallCheckBytes)+bench.WordBytes)|bench.WordBytes, wholeWords(rule.ToBytes))
		// The rule's own sizes fit, and a check below them would not test it.
		if fitting := t.callSize(rule.Op, bytes); fitting >= rule.FromBytes {
			bytes = fitting
		}
		add(bench.Checks(rule.Op, bytes, safety)...)
		// Other reductions are built on these two, for non-commutative ops above all.
		if rule.Op == collectives.Reduce || rule.Op == collectives.Bcast {
			block := t.callSize(collectives.ReduceScatter, wholeWords(bytes/t.layout.Ranks+bench.WordBytes))
			add(slices.DeleteFunc(slices.Concat(
				bench.Checks(collectives.Allreduce, bytes, safety),
				bench.Checks(collectives.ReduceScatter, block, safety),
				bench.Checks(bench.ReduceScatterBlock, block, safety),
			), func(trial bench.Trial) bool {
				return trial.Quirks != 0 && trial.Quirks != bench.Noncommutative|bench.Gaps
			})...)
		}
	}
	for _, setting := range choices.Protocols {
		if len(t.peers(setting.Transport)) == 0 {
			continue
		}
		payload := min(setting.EagerLimit, setting.DefaultLimit) - maxHeaderBytes
		if setting.EagerLimit > setting.DefaultLimit {
			payload = cmp.Or(d.searches[setting.Transport].Buffered, payload)
		}
		eager := t.callSize(collectives.Alltoall, wholeWords(setting.EagerLimit-maxHeaderBytes))
		add(bench.Trial{Task: bench.Buffered, Op: bench.PingPong, Bytes: payload, Peer: t.peers(setting.Transport)[0]},
			bench.Trial{Task: bench.Check, Op: collectives.Alltoall, Bytes: eager, Quirks: bench.Gaps})
	}
	for _, knob := range choices.Knobs {
		add(bench.MessageChecks(t.callSize(bench.Halo, largeCheckBytes))...)
		if knob.Op != "" {
			add(bench.Checks(knob.Op, t.callSize(knob.Op, max(wholeWords(largeCheckBytes/t.layout.Ranks), smallCheckBytes)), safety)...)
		} else if safety == collectives.Reproducible {
			add(bench.Trial{Task: bench.Digest, Op: collectives.Allreduce, Bytes: t.callSize(collectives.Allreduce, largeCheckBytes)})
		}
	}
	return trials
}

// checkingCost predicts the time for the correctness program on the draft.
func checkingCost(t target, d draft) (cost time.Duration) {
	var safer Choices
	for _, safety := range collectives.Levels() {
		if choices := d.at(safety); !choices.Equal(safer) {
			cost += t.costs.launch(checks(t, d, choices, safety))
			safer = choices
		}
	}
	return cost + t.costs.overhead
}

// checkCorrectness runs the correctness program under a configuration, and says what
// went wrong. A call that is wrong under the default too does not count.
func checkCorrectness(ctx context.Context, t target, d draft, a *configuration, safety collectives.Safety) (wrong string, err error) {
	trials := checks(t, d, a.choices, safety)
	samples, faults, err := check(ctx, t, a.request(Checking, trials))
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(faults, func(f fault) bool { return f.Task == "" }); i >= 0 {
		return faults[i].String(), nil
	}
	var doubtful []bench.Trial
	for _, trial := range trials {
		if _, passed := find(samples, trial); !passed || trial.Task == bench.Digest || trial.Task == bench.OneSided {
			doubtful = append(doubtful, trial)
		}
	}
	defaults, defaultFaults, err := check(ctx, t, Request{Phase: Checking, Trials: doubtful})
	if err != nil {
		return "", err
	}
	for _, trial := range doubtful {
		ours, passed := find(samples, trial)
		theirs, _ := find(defaults, trial)
		dooms := func(f fault) bool { return f.dooms(trial) }
		if doomedBy(defaultFaults)(trial) || passed && ours.Value == theirs.Value {
			continue
		}
		cause := "was not reached"
		if i := slices.IndexFunc(faults, dooms); i >= 0 {
			cause = faults[i].cause
		} else if passed && trial.Task == bench.OneSided {
			cause = "differed from the default in whether a window could be made"
		} else if passed {
			cause = "gave other bits"
		}
		return fmt.Sprintf("%s of %s with %s %s", trial.Op, units.Bytes(trial.Bytes), trial.Quirks, cause), nil
	}
	return "", nil
}

// check runs checks to their end. Being right comes before keeping the budget.
func check(ctx context.Context, t target, request Request) ([]bench.Sample, []fault, error) {
	return t.persevere(ctx, request, t.spent+10*t.costs.launch(request.Trials)+4*hangBase)
}

func find(samples []bench.Sample, trial bench.Trial) (bench.Sample, bool) {
	for _, sample := range samples {
		if trial.Limit, trial.NearLimit = sample.Limit, sample.NearLimit; sample.Trial == trial {
			return sample, true
		}
	}
	return bench.Sample{}, false
}
