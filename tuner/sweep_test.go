package tuner

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

const sweepsTried = 100

func bcastChoice(r tuning.Result, safety collectives.Safety, bytes int) string {
	return r.Level(safety).Rules.Choice(collectives.Bcast, bytes).Name()
}

func hasNote(r tuning.Result, text string) bool {
	return slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestSwitchingPointIsWhereTheCurvesCross(t *testing.T) {
	const crossing = 40_000
	m := newSimulated(1)
	m.slowdown = func(c call) float64 {
		own := map[string]float64{"a": 0.2 + float64(c.bytes)/2e4, "b": 1.8 + float64(c.bytes)/1e5}[c.algorithm]
		if c.op != collectives.Bcast || own == 0 {
			return 1
		}
		return own / (1 + float64(c.bytes)/1e4)
	}
	result := m.sweep(t, simulatedPlan(1))[0]
	for bytes, want := range map[int]string{8: "a", crossing * 3 / 4: "a", crossing * 4 / 3: "b", 1 << 20: "b", 1<<20 + 8: "default"} {
		if got := bcastChoice(result, collectives.Strict, bytes); got != want {
			t.Errorf("at %d bytes: got %s, want %s; rules: %v", bytes, got, want, result.Level(collectives.Strict).Rules)
		}
	}
	if !slices.ContainsFunc(result.Curve(collectives.Bcast, collectives.Candidate{}).Points, func(p tuning.Point) bool {
		return p.Bytes > 32<<10 && p.Bytes < 64<<10
	}) {
		t.Error("nothing was measured near the crossing")
	}
}

func TestLevelsKeepToTheirAllowLists(t *testing.T) {
	m := newSimulated(2)
	m.slowdown = func(c call) float64 {
		if share := map[string]float64{"risky": 0.3, "a": 0.6}[c.algorithm]; share > 0 {
			return share
		}
		return 1
	}
	result := m.sweep(t, simulatedPlan(2))[0]
	for safety, want := range map[collectives.Safety][2]string{
		collectives.Reproducible: {"default", "a"}, collectives.Strict: {"a", "a"}, collectives.Fast: {"risky", "risky"},
	} {
		got := [2]string{result.Level(safety).Rules.Choice(collectives.Allreduce, 5000).Name(), bcastChoice(result, safety, 5000)}
		if got != want {
			t.Errorf("%s: allreduce and bcast get %v, want %v", safety, got, want)
		}
	}
	if gain := result.Level(collectives.Strict).Verified.Gain; gain.Low > 1/0.6 || gain.High < 1/0.6 {
		t.Errorf("the interval %v misses the true gain of 1.67", gain)
	}
}

func TestVerificationUsesSizesThatSelectionDidNot(t *testing.T) {
	m := newSimulated(3)
	m.slowdown = faster("a", 0.5)
	m.sweep(t, simulatedPlan(3))
	sizes := map[Phase][]int{}
	for _, request := range m.requests {
		for _, trial := range request.Trials {
			sizes[request.Phase] = append(sizes[request.Phase], trial.Bytes)
		}
	}
	if len(sizes[Verify]) == 0 || slices.ContainsFunc(sizes[Verify], func(bytes int) bool { return slices.Contains(sizes[Race], bytes) }) {
		t.Error("nothing was verified, or on a size of the race")
	}
}

func TestAFaultyCandidateCostsOnlyItself(t *testing.T) {
	for _, failure := range []string{"hung", "crashed", "wrong"} {
		m := newSimulated(4)
		m.slowdown = func(c call) float64 { return faster("a", 0.3)(c) * faster("b", 0.6)(c) }
		m.fails = func(c call, _ bench.Trial) string {
			if c.op == collectives.Bcast && c.algorithm == "a" && c.bytes >= 1<<16 {
				return failure
			}
			return ""
		}
		result := m.sweep(t, simulatedPlan(4))[0]
		if len(result.Failures) != 1 || result.Failures[0].Algorithm != "a" || !strings.Contains(result.Failures[0].Cause, failure) {
			t.Errorf("%s: recorded %v", failure, result.Failures)
		}
		for _, bytes := range []int{100, 500_000} {
			if got := bcastChoice(result, collectives.Strict, bytes); got != "b" {
				t.Errorf("%s: %d bytes get %s, want b", failure, bytes, got)
			}
		}
	}
}

func TestARuleThatLosesWhenDeployedGoesBack(t *testing.T) {
	m := newSimulated(5)
	m.slowdown = func(c call) float64 {
		switch {
		case c.algorithm != "a" || c.op == collectives.Alltoall:
			return 1
		case c.op == collectives.Bcast && c.phase == Verify:
			return 1.5
		}
		return 0.5
	}
	result := m.sweep(t, simulatedPlan(5))[0]
	rules := result.Level(collectives.Strict).Rules
	if len(rules) == 0 || slices.ContainsFunc(rules, func(r collectives.Rule) bool { return r.Op != collectives.Allreduce }) {
		t.Errorf("want only allreduce's rule, got %v; notes: %v", rules, result.Notes)
	}
	last := slices.DeleteFunc(m.requests, func(r Request) bool { return r.Phase != Verify || !slices.Equal(r.Choices.Rules, rules) })
	if len(last) < minVerifyRounds {
		t.Errorf("the amended rules were launched %d times", len(last))
	}
}

// After the first look, the time does not suffice to launch every configuration three more times.
func TestARuleThatGoesBackLateDoesNotCostItsLevel(t *testing.T) {
	t.Parallel()
	kept := 0
	for seed := range uint64(10) {
		m, plan := newSimulated(seed), simulatedPlan(seed)
		m.startUp = 750 * time.Millisecond
		m.slowdown = func(c call) float64 {
			switch {
			case c.algorithm == "risky" && c.op == collectives.Alltoall && c.phase == Verify:
				return 1.5
			case c.algorithm == "risky" && c.op != collectives.Allreduce:
				return 0.4 * twoProtocols(c)
			case c.algorithm == "a" && c.op != collectives.Alltoall:
				return 0.7 * twoProtocols(c)
			}
			return twoProtocols(c)
		}
		if result := m.sweep(t, plan)[0]; m.spent > plan.Budget*11/10 {
			t.Errorf("seed %d: spent %s", seed, m.spent)
		} else if bcastChoice(result, collectives.Fast, 1024) == "risky" {
			kept++
		}
	}
	if kept < 6 {
		t.Errorf("%d of 10 sweeps kept fast's other rule", kept)
	}
}

func TestTheCorrectnessProgramHasAVeto(t *testing.T) {
	for name, test := range map[string]struct {
		brokenUnder []string
		want        string
	}{
		"wrong when tuned":          {[]string{"a"}, "default"},
		"wrong by default, as well": {[]string{"a", "default"}, "a"},
	} {
		m := newSimulated(6)
		m.slowdown = faster("a", 0.5)
		m.fails = func(c call, trial bench.Trial) string {
			if c.op == collectives.Bcast && trial.Quirks&bench.MixedTypes != 0 && slices.Contains(test.brokenUnder, c.algorithm) {
				return "wrong"
			}
			return ""
		}
		result := m.sweep(t, simulatedPlan(6))[0]
		if strict, fast := bcastChoice(result, collectives.Strict, 5000), bcastChoice(result, collectives.Fast, 5000); strict != test.want || fast != "a" {
			t.Errorf("%s: strict has %s and fast %s", name, strict, fast)
		}
	}
}

func TestHiddenRulesAreNotPublished(t *testing.T) {
	m := newSimulated(7)
	m.slowdown, m.hidden = faster("a", 0.5), []collectives.Op{collectives.Bcast}
	result := m.sweep(t, simulatedPlan(7))[0]
	if bcastChoice(result, collectives.Fast, 5000) != "default" || !hasNote(result, "[bcast]: han") {
		t.Errorf("rules %v, notes %v", result.Level(collectives.Fast).Rules, result.Notes)
	}
}

func TestBudget(t *testing.T) {
	plan := simulatedPlan(8)
	plan.Budget = 2 * time.Second
	m := newSimulated(8)
	_, err := Sweep{Plan: plan, Machine: m, Library: m}.Run(t.Context())
	small, ok := errors.AsType[BudgetError](err)
	if !ok {
		t.Fatalf("got %v, want a budget error", err)
	}
	for _, plan.Budget = range []time.Duration{6 * time.Second, 10 * time.Second, small.Enough, time.Minute} {
		m := newSimulated(8)
		m.slowdown = func(c call) float64 { return faster("a", 0.5)(c) * twoProtocols(c) }
		result := m.sweep(t, plan)[0]
		if m.spent > plan.Budget*11/10 {
			t.Errorf("spent %s of %s", m.spent, plan.Budget)
		}
		level := result.Level(collectives.Strict)
		if !level.IsEmpty() && level.Verified.Launches < minVerifyRounds {
			t.Errorf("%s: published after %d launches", plan.Budget, level.Verified.Launches)
		}
		if plan.Budget >= small.Enough && (len(level.Rules) == 0 || len(level.Protocols) == 0) {
			t.Errorf("%s was said to be enough, but gave %v; notes: %v", plan.Budget, level.Choices, result.Notes)
		}
	}
}

func TestStandings(t *testing.T) {
	sweep := func(seed uint64, slowdown func(call) float64, maxBytes int, current ...tuning.Result) tuning.Result {
		m, plan := newSimulated(seed), simulatedPlan(seed)
		m.slowdown, plan.Scope.MaxBytes = slowdown, maxBytes
		return m.sweep(t, plan, current...)[0]
	}
	first := sweep(9, faster("a", 0.6), 1<<18)
	bothFaster := func(c call) float64 { return faster("a", 0.6)(c) * faster("b", 0.3)(c) }
	for want, got := range map[tuning.Standing]tuning.Result{
		tuning.First:     first,
		tuning.NotBetter: sweep(10, faster("a", 0.6), 1<<18, first),
		tuning.Better:    sweep(11, bothFaster, 1<<18, first),
		tuning.Wider:     sweep(12, faster("a", 0.6), 1<<20, first),
		tuning.Narrower:  sweep(13, bothFaster, 1<<16, first),
		tuning.Withdraws: sweep(14, faster("a", 1.8), 1<<18, first),
	} {
		if got.Standing != want {
			t.Errorf("got %s, want %s; notes: %v", got.Standing, want, got.Notes)
		}
	}
}

func TestTheRankCountOfASwitchIsMeasured(t *testing.T) {
	m, plan := newSimulated(15), simulatedPlan(15)
	plan.Layouts, plan.Flexible, plan.Budget = []tuning.Layout{{Ranks: 16, PPN: 1}, {Ranks: 4, PPN: 1}}, true, time.Hour
	m.slowdown = func(c call) float64 {
		return faster("a", float64(c.layout.Ranks)/20)(c) * faster("b", 3.2/float64(c.layout.Ranks))(c)
	}
	results := m.sweep(t, plan)
	if len(results) != 3 || results[2].Ranks < 7 || results[2].Ranks > 9 {
		t.Fatalf("a and b cross at 8 ranks, but the last of %d layouts has %d", len(results), results[len(results)-1].Ranks)
	}
	if wide, narrow := bcastChoice(results[0], collectives.Strict, 5000), bcastChoice(results[1], collectives.Strict, 5000); wide != "b" || narrow != "a" {
		t.Errorf("16 ranks get %s and 4 get %s", wide, narrow)
	}
}

func TestTheSameAnswersGetTheSameQuestions(t *testing.T) {
	var asked [2][]Request
	for i := range asked {
		m := newSimulated(16)
		m.farShare, m.slowdown = 0.5, func(c call) float64 { return faster("a", 0.5)(c) * twoProtocols(c) }
		m.sweep(t, simulatedPlan(16))
		asked[i] = m.requests
	}
	if diff := cmp.Diff(asked[0], asked[1]); diff != "" {
		t.Error(diff)
	}
}

func TestSizesTooFewToProveGoToTheRuleBesideThem(t *testing.T) {
	for _, sliver := range [][2]int{{480 << 10, 512 << 10}, {62 << 10, 66 << 10}} {
		m, plan := newSimulated(1), simulatedPlan(1)
		m.slowdown = func(c call) float64 {
			if c.algorithm == "b" && sliver[0] <= c.bytes && c.bytes <= sliver[1] {
				return faster("b", 0.2)(c)
			}
			return faster("a", 0.5)(c) * faster("b", 0.7)(c)
		}
		plan.Scope.MaxBytes, plan.MaxEager = 512<<10, simulatedLimit
		if rules := m.sweep(t, plan)[0].Level(collectives.Strict).Rules; rules.Choice(collectives.Bcast, sliver[1]).IsDefault() {
			t.Errorf("%d bytes are left to the default: %+v", sliver[1], rules[0].ToBytes)
		}
	}
}
