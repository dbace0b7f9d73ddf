package e2e_test

import (
	"slices"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sweep"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/tuner"
)

const largeBytes = 72_008

// try runs trials under some choices, and returns the samples up to a hang or crash.
func try(t *testing.T, machine *sweep.Machine, ranks int, choices tuning.Choices, trials []bench.Trial, limit time.Duration) bench.Launch {
	t.Helper()
	for i := range trials {
		trials[i].Limit = limit
	}
	launch, err := machine.Launch(t.Context(), tuner.Request{
		Phase: tuner.Checking, Layout: tuning.Layout{Ranks: ranks, PPN: ranks}, Choices: choices, Trials: trials, StopAfter: time.Minute,
	})
	if err != nil || len(launch.Ranks) == 0 {
		t.Fatalf("no launch: %v\n%s", err, launch.Messages)
	}
	return launch
}

func everywhere(op collectives.Op, candidate collectives.Candidate) collectives.Rule {
	rule := collectives.Rule{Op: op, ToBytes: 1 << 20, Candidate: candidate}
	if op == collectives.Barrier {
		rule.ToBytes = 0
	}
	return rule
}

// nthChoices deploys the nth candidate that a level allows for each collective,
// with a switch to the next between the sizes that are checked.
func nthChoices(machine *sweep.Machine, ranks, n int, safety collectives.Safety) (choices tuning.Choices, fresh bool) {
	for _, op := range collectives.Every() {
		offers := slices.DeleteFunc(machine.Library.Offers(op, tuning.Packed(ranks, ranks)), func(o collectives.Offer) bool { return !safety.Allows(o.Safety) })
		if len(offers) == 0 {
			continue
		}
		fresh = fresh || n < len(offers)
		small, large := everywhere(op, offers[n%len(offers)].Candidate), everywhere(op, offers[(n+1)%len(offers)].Candidate)
		if op == collectives.Barrier || offers[0].Span == collectives.Whole {
			choices.Rules = append(choices.Rules, small)
			continue
		}
		small.ToBytes, large.FromBytes = 2047, 2048
		choices.Rules = append(choices.Rules, small, large)
	}
	for _, limit := range machine.Library.Limits(protocols.SharedMemory) {
		if limit.Bytes > 0 {
			choices.Protocols = []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: 32<<10 + 128, DefaultLimit: limit.Bytes}}
		}
	}
	return choices, fresh
}

func TestEveryCandidateKeepsItsLevelsPromise(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		machine := newUser(t, library).machine()
		if checkPromise(t, machine, collectives.Strict, 3); testbed.Full() {
			checkPromise(t, machine, collectives.Strict, 2, 4, 5, 6)
			checkPromise(t, machine, collectives.Fast, 2, 3, 4, 5, 6)
		}
	})
}

func TestEveryStrictCandidateOfTheFamilyKeepsThePromise(t *testing.T) {
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		machine := newUser(t, library).yielding().machine()
		if checkPromise(t, machine, collectives.Strict, 3); testbed.Full() || testbed.Intel() {
			checkPromise(t, machine, collectives.Strict, 2, 4, 5, 6)
		}
	})
}

func checksOf(machine *sweep.Machine, safety collectives.Safety, ranks int) []bench.Trial {
	trials := []bench.Trial{{Task: bench.Buffered, Op: bench.PingPong, Bytes: 4000, Peer: 1}}
	for _, op := range collectives.Every() {
		for _, bytes := range []int{8, 1016, largeBytes} {
			trials = append(trials, bench.Checks(op, bytes, safety)...)
		}
	}
	return slices.DeleteFunc(trials, func(check bench.Trial) bool { return machine.Library.Mishandles(check, ranks) })
}

func checkPromise(t *testing.T, machine *sweep.Machine, safety collectives.Safety, counts ...int) {
	for _, ranks := range counts {
		trials := checksOf(machine, safety, ranks)
		for n := 0; ; n++ {
			choices, fresh := nthChoices(machine, ranks, n, safety)
			if !fresh && n == 0 {
				t.Fatal("there is no candidate")
			} else if !fresh {
				break
			}
			launch := try(t, machine, ranks, choices, trials, 20*time.Second)
			fail := func(trial bench.Trial, how bench.Failure) {
				t.Errorf("%s, %d ranks: %s of %d with %s %s under %s", safety, ranks, trial.Op, trial.Bytes, trial.Quirks, how, choices.Rules.Choice(trial.Op, trial.Bytes))
			}
			for _, sample := range launch.Samples {
				if sample.Wrong {
					fail(sample.Trial, "is wrong")
				}
			}
			if len(launch.Samples) < len(trials) {
				fail(trials[len(launch.Samples)], launch.Failure)
			}
		}
	}
}

func TestTheCorrectnessProgramCatchesTheHazards(t *testing.T) {
	type hazard struct {
		name    string
		choices tuning.Choices
		op      collectives.Op
		// quirk, if set, narrows the checks to those that have it.
		quirk bench.Quirks
	}
	forced := func(op collectives.Op, algorithm string, segment int) hazard {
		candidate := collectives.Candidate{Algorithm: algorithm, SegmentBytes: segment, Fanout: 2}
		return hazard{string(op) + " " + candidate.String(), tuning.Choices{Rules: collectives.Rules{everywhere(op, candidate)}}, op, 0}
	}
	switching := func(op collectives.Op, small, large string) hazard {
		return hazard{string(op) + " switching on size", tuning.Choices{Rules: collectives.Rules{
			{Op: op, ToBytes: 99, Candidate: collectives.Candidate{Algorithm: small}},
			{Op: op, FromBytes: 100, ToBytes: 1 << 20, Candidate: collectives.Candidate{Algorithm: large}},
		}}, op, bench.Ignored}
	}
	with := func(h hazard, op collectives.Op, quirk bench.Quirks) hazard {
		h.name, h.op, h.quirk = h.name+" under "+string(op)+" with "+quirk.String(), op, quirk
		return h
	}
	hazards := []hazard{
		with(forced(collectives.Allreduce, "ring", 0), collectives.Allreduce, bench.Noncommutative),
		with(forced(collectives.Allreduce, "segmented_ring", 8192), collectives.Allreduce, bench.Noncommutative),
		forced(collectives.Reduce, "chain", 0), forced(collectives.Reduce, "pipeline", 0),
		forced(collectives.Reduce, "binary", 0), forced(collectives.Reduce, "binomial", 0),
		forced(collectives.ReduceScatter, "recursive_halving", 0), forced(collectives.ReduceScatter, "ring", 0),
		with(forced(collectives.Reduce, "binomial", 0), bench.ReduceScatterBlock, bench.Noncommutative),
		with(forced(collectives.Reduce, "binomial", 0), collectives.ReduceScatter, bench.Noncommutative),
		forced(collectives.Barrier, "two_proc", 0), forced(collectives.Alltoall, "two_proc", 0), forced(collectives.Allgather, "two_proc", 0),
		switching(collectives.Scatter, "basic_linear", "binomial"), switching(collectives.Gather, "basic_linear", "binomial"),
		switching(collectives.Allgather, "bruck", "ring"),
		with(forced(collectives.Gather, "linear_sync", 1024), collectives.Gather, bench.MixedTypes),
		with(forced(collectives.Alltoall, "pairwise", 0), collectives.Alltoall, bench.NullHandles),
		forced(collectives.Bcast, "split_binary_tree", 0), forced(collectives.Bcast, "scatter_allgather", 0),
		forced(collectives.Bcast, "pipeline", 1024),
		{"a lowered eager limit", tuning.Choices{Protocols: []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: 1024}}}, bench.PingPong, 0},
	}
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		machine := newUser(t, library).machine()
		var all []bench.Trial
		for _, h := range hazards {
			trials := slices.DeleteFunc(bench.Checks(h.op, largeBytes, collectives.Strict), func(c bench.Trial) bool { return c.Quirks&h.quirk != h.quirk })
			if h.op == bench.PingPong {
				trials = []bench.Trial{{Task: bench.Buffered, Op: h.op, Bytes: 2000, Peer: 1}}
			}
			all = append(all, trials...)
			if passes(try(t, machine, 4, h.choices, trials, time.Second)) {
				t.Errorf("not caught: %s", h.name)
			}
		}
		if launch := try(t, machine, 4, tuning.Choices{}, all, 20*time.Second); !passes(launch) {
			t.Errorf("the same checks fail under the default, after %d:\n%s", len(launch.Samples), launch.Messages)
		}
	})
}

func passes(launch bench.Launch) bool {
	return launch.Failure == "" && !slices.ContainsFunc(launch.Samples, func(s bench.Sample) bool { return s.Wrong })
}

func TestTheDigestSeesTheOrderOfAdding(t *testing.T) {
	machine := newUser(t, testbed.OpenMPI4(t)).machine()
	digest := func(rules ...collectives.Rule) float64 {
		trials := []bench.Trial{{Task: bench.Digest, Op: collectives.Allreduce, Bytes: 1016}}
		return try(t, machine, 4, tuning.Choices{Rules: rules}, trials, 20*time.Second).Samples[0].Value
	}
	base := digest()
	if digest(everywhere(collectives.Bcast, collectives.Candidate{Algorithm: "pipeline"})) != base {
		t.Error("a rule for bcast changed the digest")
	}
	if digest(everywhere(collectives.Allreduce, collectives.Candidate{Algorithm: "basic_linear"})) == base {
		t.Error("another allreduce has the same digest")
	}
}

func TestTheProbeFindsTheEagerLimitToTheByte(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		machine := newUser(t, library).machine()
		header := map[byte]float64{'4': 56, '5': 80}[machine.Library.Describe().Version[0]]
		for _, limit := range []int{4096, 40_000, 1 << 20} {
			choices := tuning.Choices{Protocols: []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: limit}}}
			launch := try(t, machine, 2, choices, []bench.Trial{{Task: bench.Eager, Bytes: 2 << 20, Peer: 1}}, 20*time.Second)
			if got := launch.Samples[0].Value; got != float64(limit)-header {
				t.Errorf("limit %d: the largest eager payload is %v", limit, got)
			}
		}
	})
}
