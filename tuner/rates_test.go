package tuner

import (
	"flag"
	"math"
	"slices"
	"testing"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

var tries = flag.Int("sweeps", 12, "how many simulated sweeps make a rate")

// count returns for how many seeds something holds.
func count(seeds int, holds func(seed uint64) bool) (n int) {
	for seed := range uint64(seeds) {
		if holds(seed) {
			n++
		}
	}
	return n
}

// underEachNoise runs a test on machines of each kind.
func underEachNoise(t *testing.T, test func(t *testing.T, kind string, machine func(seed uint64) *simulated)) {
	t.Parallel()
	for _, kind := range noises {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.name, func(seed uint64) *simulated {
				m := newSimulated(seed)
				m.noise = kind
				return m
			})
		})
	}
}

func changesAnything(r tuning.Result) bool {
	return slices.ContainsFunc(r.Levels, func(l tuning.Level) bool { return !l.IsEmpty() })
}

func TestRateOfFalseAlarms(t *testing.T) {
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		alarms := count(*tries, func(seed uint64) bool { return changesAnything(machine(seed).sweep(t, simulatedPlan(seed))[0]) })
		t.Logf("simulated, %s noise, all candidates equal: %d of %d sweeps changed something (target: at most 2%%)", kind, alarms, *tries)
		if 50*alarms > *tries {
			t.Fail()
		}
	})
}

// usuallyFaster makes bcast's c take 0.7 of the default's time, but in a share of
// the launches so long that its true speed-up is 0.86.
func usuallyFaster(slowShare float64) func(call) float64 {
	return func(c call) float64 {
		if c.luck < slowShare {
			return faster("c", (1/0.86-0.7*(1-slowShare))/slowShare)(c)
		}
		return faster("c", 0.7)(c)
	}
}

// Half of the sweeps have a real gain elsewhere, which the candidate must not ride on.
func TestRateOfPublishingWhatIsSlowerInTheMean(t *testing.T) {
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		published := count(*tries, func(seed uint64) bool {
			m, bcast := machine(seed), usuallyFaster([]float64{0.1, 0.2, 0.3}[seed%3])
			m.slowdown = func(c call) float64 {
				if seed%2 == 1 && c.op == collectives.Allreduce && c.algorithm == "a" {
					return 0.5
				}
				return bcast(c)
			}
			return slices.ContainsFunc(m.sweep(t, simulatedPlan(seed))[0].Level(collectives.Strict).Rules, func(r collectives.Rule) bool {
				return r.Op == collectives.Bcast && r.Algorithm == "c"
			})
		})
		t.Logf("simulated, %s noise, one candidate usually faster but 0.86 in the mean: %d of %d sweeps published it (target: at most 2%%)",
			kind, published, *tries)
		if 50*published > *tries {
			t.Fail()
		}
	})
}

func TestRateOfFindingABetterCandidate(t *testing.T) {
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		if kind != normalNoise.name && *tries < 100 {
			t.Skip("it has no target, and is only reported")
		}
		found := count(*tries, func(seed uint64) bool {
			m, plan := machine(seed), simulatedPlan(seed)
			m.slowdown = faster("c", 1/1.2)
			result, sizes := m.sweep(t, plan)[0], heldOutSizes(plan.Scope)
			right := slices.DeleteFunc(slices.Clone(sizes), func(bytes int) bool { return bcastChoice(result, collectives.Strict, bytes) != "c" })
			return 4*len(right) >= 3*len(sizes)
		})
		t.Logf("simulated, %s noise, one candidate 20%% better: %d of %d sweeps deployed it on 3/4 of the sizes or more "+
			"(target under normal noise: 95%%)", kind, found, *tries)
		if kind == normalNoise.name && 100*found < 95**tries {
			t.Fail()
		}
	})
}

func TestRateOfWithdrawingAGoodTuning(t *testing.T) {
	current := gainful(1).sweep(t, simulatedPlan(1))[0]
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		withdrawn := count(*tries, func(seed uint64) bool {
			// The hardest case: it has stopped gaining, but loses nothing.
			plan := simulatedPlan(seed)
			plan.Recheck = seed%2 == 1
			return machine(seed).sweep(t, plan, current)[0].Standing == tuning.Withdraws
		})
		t.Logf("simulated, %s noise, a tuning that loses nothing: %d of %d nights withdrew it (target: at most 2%%)", kind, withdrawn, *tries)
		if 50*withdrawn > *tries {
			t.Fail()
		}
	})
}

func TestRateOfIntervalsThatHoldTheTruth(t *testing.T) {
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		var cells, cellsHeld int
		holds := func(gain Gain, truth float64) bool { return gain.Low <= truth && truth <= gain.High }
		comparisons := max(*tries, 100)
		held := count(comparisons, func(seed uint64) bool {
			m, truth := machine(seed), []float64{1, 1.2}[seed%2]
			finding := compareOn(t, seed, m, withSlowdown{m, 1 / truth})
			for _, cell := range finding.Collectives.Cells {
				if cells++; holds(cell.Gain, truth) {
					cellsHeld++
				}
			}
			return holds(*finding.Gain, truth)
		})
		t.Logf("simulated, %s noise: %d of %d comparisons' intervals held the truth, and %.1f%% of their cells' (target: at least 93%%)",
			kind, held, comparisons, 100*float64(cellsHeld)/float64(cells))
		if math.Min(float64(held)/float64(comparisons), float64(cellsHeld)/float64(cells)) < 0.93 {
			t.Fail()
		}
	})
}

// The faults strike a second night, so that there is a tuning to withdraw too.
func TestRateOfNightsThatSurviveStartUpFaults(t *testing.T) {
	t.Parallel()
	machine := func(seed uint64) *simulated {
		m := newSimulated(seed)
		m.slowdown = gainsEverywhere
		return m
	}
	calm := machine(0)
	current := calm.sweep(t, simulatedPlan(0))
	nights := min(3**tries, 200)
	survived := count(nights, func(seed uint64) bool {
		m := machine(seed)
		// One fault, two running, or two apart; each launch has its turn.
		first := int(seed) * len(calm.requests) / nights
		second := []int{first, first + 1, m.random.IntN(len(calm.requests))}[seed%3]
		m.startFails = func(number int, _ Request) bench.Failure {
			if number != first && number != second {
				return ""
			}
			return []bench.Failure{bench.Hung, bench.Crashed}[m.random.IntN(2)]
		}
		results, err := Sweep{Plan: simulatedPlan(seed), Machine: m, Library: m, Current: current[:seed%2]}.Run(t.Context())
		if err != nil {
			return false
		}
		r := results[0]
		return len(r.Failures) == 0 && r.Standing != tuning.Withdraws && eagerLimit(r) > simulatedLimit &&
			bcastChoice(r, collectives.Strict, 5000) == "a" && bcastChoice(r, collectives.Fast, 5000) == "risky"
	})
	t.Logf("simulated, one or two start-up faults: %d of %d sweeps found the whole tuning, and blamed and withdrew nothing (target: all)",
		survived, nights)
	if survived < nights {
		t.Fail()
	}
}
