package tuner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/protocols"
)

func knob(name string, values ...string) Knob {
	return Knob{Name: name, Values: values, Controls: []string{name}, Safety: collectives.Reproducible}
}

func siteKnob(name string, values ...string) Knob {
	k := knob(name, values...)
	k.Site, k.Safety = true, collectives.Fast
	return k
}

// withKnobs returns a machine, and a plan with some knobs and five that do nothing. The eager limit stays.
func withKnobs(seed uint64, slowdown func(call) float64, knobs ...Knob) (*simulated, Plan) {
	m, plan := newSimulated(seed), simulatedPlan(seed)
	m.slowdown, plan.Knobs, plan.MaxEager, plan.Budget = slowdown, knobs, simulatedLimit, 90*time.Second
	for i := range 5 {
		plan.Knobs = append(plan.Knobs, knob(fmt.Sprint("idle", i), "1", "2"))
	}
	return m, plan
}

// under makes calls take a share of their time if a knob is set.
func under(knob string, share float64) func(call) float64 {
	return func(c call) float64 {
		if c.value(knob) != "" {
			return share
		}
		return 1
	}
}

func settingsAt(r Result, safety collectives.Safety) string {
	return listOf(r.Level(safety).Settings())
}

func TestAKnobIsFoundWithItsGainAndPrice(t *testing.T) {
	buffer := knob("buffer", "4096", "65536", "1048576")
	buffer.Ordered, buffer.Memory = true, 1
	m, plan := withKnobs(1, func(c call) float64 {
		if c.bytes > 32<<10 && (c.value("buffer") == "65536" || c.value("buffer") == "1048576") {
			return 0.5
		}
		return 1
	}, buffer)
	result := m.sweep(t, plan)[0]
	if got := settingsAt(result, collectives.Strict); got != "buffer=65536" {
		t.Fatalf("got %q; notes: %q", got, result.Notes)
	}
	verdict := result.Level(collectives.Strict).Verified
	if e := verdict.Knobs[0]; e.Gain.Ratio < 1.5 || e.FromBytes < 4<<10 || e.Price != "up to 64 KiB of memory for each peer" {
		t.Errorf("%+v", e)
	}
	if len(verdict.Workloads) != len(bench.Workloads()) || len(verdict.Floods) != 1 || len(result.Screened) != len(plan.Knobs) {
		t.Errorf("workloads %v, floods %v, screened %v", verdict.Workloads, verdict.Floods, result.Screened)
	}
}

func TestKnobsThatGainOnlyTogetherAreFound(t *testing.T) {
	m, plan := withKnobs(2, func(c call) float64 {
		if c.value("send") != "" {
			return under("receive", 0.6)(c)
		}
		return 1
	}, knob("send", "1"), knob("receive", "1"))
	if result := m.sweep(t, plan)[0]; settingsAt(result, collectives.Strict) != "receive=1 and send=1" {
		t.Errorf("got %q; notes: %q", settingsAt(result, collectives.Strict), result.Notes)
	}
}

func TestOfEqualGainsTheOneThatCostsNoMemoryWins(t *testing.T) {
	if won := count(5, func(seed uint64) bool {
		m, plan := withKnobs(seed, func(c call) float64 {
			if c.bytes > 64<<10 && !c.isEager() && c.value("flags") == "" {
				return 2
			}
			return 1
		}, knob("flags", "send"))
		plan.MaxEager = 2 << 20
		return settingsAt(m.sweep(t, plan)[0], collectives.Strict) == "flags=send"
	}); won < 4 {
		t.Errorf("the flag alone was published by %d of 5 sweeps", won)
	}
}

func TestAKnobThatSlowsOneWorkloadIsNotPublished(t *testing.T) {
	for _, workload := range bench.Workloads() {
		m, plan := withKnobs(3, func(c call) float64 {
			if c.op == workload {
				return under("trade", 1.2)(c)
			}
			return under("trade", 0.6)(c)
		}, knob("trade", "1"))
		if result := m.sweep(t, plan)[0]; changesAnything(result) || !hasNote(result, "trade=1 did not hold up") {
			t.Errorf("%s: got %q; notes: %q", workload, settingsAt(result, collectives.Fast), result.Notes)
		}
	}
}

func TestEachLevelsRulesAreChosenUnderItsOwnKnobs(t *testing.T) {
	m, plan := withKnobs(4, func(c call) float64 {
		if c.value("risk") != "" {
			return 0.6 * faster("b", 0.5)(c)
		}
		return faster("a", 0.5)(c)
	}, siteKnob("risk", "1"))
	plan.Budget = 3 * time.Minute
	r := m.sweep(t, plan)[0]
	if settingsAt(r, collectives.Strict) != "" || bcastChoice(r, collectives.Strict, 5000) != "a" ||
		settingsAt(r, collectives.Fast) != "risk=1" || bcastChoice(r, collectives.Fast, 5000) != "b" {
		t.Errorf("%+v; notes: %q", r.Levels, r.Notes)
	}
}

func TestASitesMistakesAreNamedAndCostNoOtherKnob(t *testing.T) {
	m, plan := withKnobs(5, func(c call) float64 { return under("good", 0.6)(c) * under("unbuffered", 0.5)(c) },
		siteKnob("misspelt", "1"), siteKnob("picky", "rejected"), siteKnob("fatal", "1"), siteKnob("same", "0"),
		siteKnob("pointless", "1"), siteKnob("unbuffered", "1"), siteKnob("good", "1"))
	m.startFails = func(_ int, r Request) bench.Failure {
		if _, isSet := r.Choices.Knobs.Named("fatal"); isSet {
			return bench.Crashed
		}
		return ""
	}
	plan.Budget = 2 * time.Minute
	result := m.sweep(t, plan)[0]
	for _, want := range []string{
		"misspelt was left out: this library has no such parameter", "picky=rejected was left out: the library rejects it",
		"fatal=1 was left out: the library rejects it, and the benchmark crashed", "same has no effect at 0",
		"pointless was left alone: the library takes its values, but they had no effect", "unbuffered=1 was left out: a send of",
	} {
		if !hasNote(result, want) {
			t.Errorf("no note says %q in %q", want, result.Notes)
		}
	}
	if got := settingsAt(result, collectives.Fast); got != "good=1" {
		t.Errorf("got %q", got)
	}
}

func TestAValueThatFailsIsFoundAmongTheOthers(t *testing.T) {
	for _, failure := range []string{"hung", "crashed", "wrong"} {
		m, plan := withKnobs(6, under("good", 0.6), knob("good", "1"), knob("faulty", "1", "2"))
		m.fails = func(c call, trial bench.Trial) string {
			if c.value("faulty") == "2" && trial.Task == bench.Time && c.bytes > 4096 {
				return failure
			}
			return ""
		}
		plan.Budget = 4 * time.Minute
		if result := m.sweep(t, plan)[0]; settingsAt(result, collectives.Fast) != "good=1" || !hasNote(result, "faulty=2 was left out") {
			t.Errorf("%s: got %q; notes: %q", failure, settingsAt(result, collectives.Fast), result.Notes)
		}
	}
}

func TestAKnobThatBreaksMessagesFailsTheCorrectnessProgram(t *testing.T) {
	m, plan := withKnobs(7, under("hasty", 0.6), knob("hasty", "1"))
	m.fails = func(c call, trial bench.Trial) string {
		if c.value("hasty") != "" && trial.Task == bench.Traffic {
			return "wrong"
		}
		return ""
	}
	if result := m.sweep(t, plan)[0]; changesAnything(result) || !hasNote(result, "failed the correctness program") {
		t.Errorf("got %q; notes: %q", settingsAt(result, collectives.Fast), result.Notes)
	}
}

func TestAKnobThatMayLoseWhenFarNeedsFarCores(t *testing.T) {
	copies := knob("copies", "2")
	copies.NearOnly = true
	for farShare, want := range map[float64]string{0: "", 0.6: "copies=2"} {
		m, plan := withKnobs(8, under("copies", 0.6), copies)
		m.farShare, plan.AssumeFarCores = farShare, true
		if got := settingsAt(m.sweep(t, plan)[0], collectives.Strict); got != want {
			t.Errorf("with %v of the launches on far cores: got %q", farShare, got)
		}
	}
}

func TestAKnobThatIsTakenOutOfThePlanIsWithdrawn(t *testing.T) {
	m, plan := withKnobs(9, under("good", 0.6), knob("good", "1"))
	current := m.sweep(t, plan)[0]
	for knobs, want := range []Standing{Withdraws, Holds} {
		plan.Recheck, plan.Knobs = true, []Knob{knob("good", "1")}[:knobs]
		if result := m.sweep(t, plan, current)[0]; result.Standing != want {
			t.Errorf("with %d knobs: %s; notes: %q", knobs, result.Standing, result.Notes)
		}
	}
}

func TestLayoutsShareTheirKnobsAndSoDoThoseBetween(t *testing.T) {
	flags := knob("flags", "send")
	flags.Transport = protocols.Network
	for _, isFlexible := range []bool{false, true} {
		m, plan := withKnobs(10, func(c call) float64 { return under("flags", 0.6)(c) * faster("a", 0.5)(c) }, flags)
		plan.Layouts, plan.Flexible, plan.Budget = []Layout{{Ranks: 4, PPN: 1}, {Ranks: 16, PPN: 1}}, isFlexible, 10*time.Minute
		results := m.sweep(t, plan)
		between := choose.Regions(results, 1)[0].Merge(collectives.Strict, m.Vet).On(8, m.Vet)
		if listOf(between.Settings()) != "flags=send" || between.Rules.Choice(collectives.Bcast, 5000).Algorithm != "a" {
			t.Errorf("flexible %v: 8 ranks get %+v", isFlexible, between)
		}
		if slices.ContainsFunc(m.requests, func(r Request) bool { return r.Phase == Screen && r.Layout.Ranks > 4 }) {
			t.Errorf("flexible %v: the knobs were screened twice", isFlexible)
		}
	}
}

func TestNightsAddUpToAllKnobs(t *testing.T) {
	screened := map[string]bool{}
	for seed := range uint64(12) {
		m, plan := withKnobs(seed, under("none", 1), knob("first", "1"), knob("second", "1"), knob("third", "1"))
		plan.Budget = 34 * time.Second
		result := m.sweep(t, plan)[0]
		if len(result.Screened) >= len(plan.Knobs) || !slices.Contains(result.Screened, "first") || !hasNote(result, "of 8 knobs") {
			t.Fatalf("screened %q; notes: %q", result.Screened, result.Notes)
		}
		for _, name := range result.Screened {
			screened[name] = true
		}
	}
	if len(screened) < 7 {
		t.Errorf("12 nights screened only %v", screened)
	}
}

func TestAKnobMayTakeBackSomeOfWhatAnotherGains(t *testing.T) {
	m, plan := withKnobs(3, func(c call) float64 {
		if c.op == bench.Burst && c.value("first") != "" && c.value("second") == "" {
			return 0.4
		}
		return under("first", 0.8)(c) * under("second", 0.8)(c)
	}, knob("first", "1"), knob("second", "1"))
	if result := m.sweep(t, plan)[0]; len(result.Level(collectives.Strict).Knobs) != 2 {
		t.Errorf("published %v; notes: %q", result.Level(collectives.Strict).Knobs, result.Notes)
	}
}

func TestAProgramsKnobIsVerifiedThoughNoTimeWasLeftToPrune(t *testing.T) {
	for budget := 22 * time.Second; budget <= 32*time.Second; budget += 2 * time.Second {
		m, plan := newSimulated(4), focused(4, Focus{bench.Replayed, 256 << 10, 512 << 10, 0.9})
		m.slowdown = func(c call) float64 { return under("first", 0.5)(c) * under("second", 0.7)(c) * under("third", 0.7)(c) }
		plan.Knobs, plan.MaxEager, plan.Budget = []Knob{knob("first", "1"), knob("second", "1"), knob("third", "1")}, simulatedLimit, budget
		if result := m.sweep(t, plan)[0]; !hasKnob(result, "first") {
			t.Errorf("%s: notes: %q", budget, result.Notes)
		}
	}
}
