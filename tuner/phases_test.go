package tuner

import (
	"slices"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/protocols"
)

var bcastByA = collectives.Rules{{Op: collectives.Bcast, FromBytes: 8, ToBytes: 1 << 20, Candidate: collectives.Candidate{Algorithm: "a"}}}

// planned returns a machine on which bcast's algorithm a takes a share of the
// default's time, and its target. Only later launches are among its requests.
func planned(t *testing.T, share float64) (*simulated, target) {
	t.Helper()
	m := newSimulated(1)
	m.slowdown = faster("a", share)
	targets, err := planLayouts(t.Context(), newRunner(m, 1, nil), simulatedPlan(1), m)
	if err != nil {
		t.Fatal(err)
	}
	m.requests = nil
	return m, targets[0]
}

func TestPlanFindsWhereRanksLand(t *testing.T) {
	m, plan := newSimulated(1), simulatedPlan(1)
	plan.Layouts = []Layout{{Ranks: 8, PPN: 4}, {Ranks: 4, PPN: 4}}
	targets, err := planLayouts(t.Context(), newRunner(m, 1, nil), plan, m)
	if err != nil || len(targets) != 2 || targets[0].remote != 4 || !slices.Equal(targets[1].local, []int{1, 2, 3}) {
		t.Fatalf("%+v, %v", targets, err)
	}
}

func TestKnobsProveALimit(t *testing.T) {
	m, target := planned(t, 1)
	m.slowdown = twoProtocols
	found, err := tuneKnobs(t.Context(), target, time.Minute, time.Minute)
	if err != nil || found.eagerLimit(protocols.SharedMemory) <= simulatedLimit || len(found.doubts) > 0 {
		t.Fatalf("%+v, %v", found, err)
	}
}

func TestRaceDrawsEachCandidatesCurve(t *testing.T) {
	_, target := planned(t, 0.5)
	raced, err := race(t.Context(), target, parameters{}, time.Minute)
	point, _ := raced.Curve(collectives.Bcast, bcastByA[0].Candidate).At(4096)
	if err != nil || point.Gain < 1.7 || point.Gain > 2.3 || len(raced.Paths) != 1 {
		t.Fatalf("%+v, %v", point, err)
	}
}

func TestChooseStopsARuleWhereItLoses(t *testing.T) {
	m, target := planned(t, 1)
	curve := func(c collectives.Candidate, gains ...float64) Curve {
		curve := Curve{Op: collectives.Bcast, Offer: collectives.Offer{Candidate: c, Safety: collectives.Strict}}
		for i, gain := range gains {
			curve.Points = append(curve.Points, Point{Bytes: 1024 << i, Micros: 10 / gain, Gain: gain})
		}
		return curve
	}
	curves := []Curve{curve(collectives.Candidate{}, 1, 1, 1, 1), curve(bcastByA[0].Candidate, 2, 2, 0.5, 0.5)}
	chosen := chooseRules(target, raceResult{Result: Result{Curves: curves}})
	want := collectives.Rules{{Op: collectives.Bcast, FromBytes: 1024, ToBytes: 2048, Candidate: bcastByA[0].Candidate}}
	if !slices.Equal(chosen[collectives.Strict], want) || len(chosen[collectives.Reproducible])+len(m.requests) > 0 {
		t.Errorf("%v after %d launches", chosen, len(m.requests))
	}
}

func TestConfirmKeepsOnlyARealGain(t *testing.T) {
	for share, want := range map[float64]int{0.5: 1, 1: 0} {
		_, target := planned(t, share)
		confirmed, err := confirm(t.Context(), target, nil, nil, ruleSets{collectives.Strict: bcastByA}, time.Minute, time.Minute)
		if err != nil || len(confirmed.rules[collectives.Fast]) != want {
			t.Errorf("at %v of the time: %v, %v", share, confirmed.rules, err)
		}
	}
}

func TestVerifyPassesOnlyWhatHoldsUp(t *testing.T) {
	for share, want := range map[float64]int{0.5: 1, 1.5: 0} {
		_, target := planned(t, share)
		v, err := verify(t.Context(), target, draft{rules: ruleSets{collectives.Strict: bcastByA}}, nil, time.Minute)
		if err != nil || len(v.passed[collectives.Strict].Rules) != want {
			t.Errorf("at %v of the time: %v, %v", share, v.passed, err)
		}
	}
}

func TestDecideReplacesOnlyWhatIsBeaten(t *testing.T) {
	_, target := planned(t, 1)
	for micros, want := range map[float64]Standing{5: Better, 9.9: NotBetter} {
		base, fresh := newConfiguration(Choices{}), newConfiguration(Choices{Rules: bcastByA})
		trial := target.timing(collectives.Bcast, 1536, collectives.Candidate{})
		for round := range 8 {
			base.record(round, []bench.Sample{{Trial: trial, Value: 10 + 0.1*float64(round%2)}})
			fresh.record(round, []bench.Sample{{Trial: trial, Value: micros + 0.1*float64(round%3)}})
		}
		v := verification{measured: measurements{base, fresh}, passed: map[collectives.Safety]Choices{collectives.Fast: fresh.choices}}
		if levels, got := decide(target, Searched, v, &Result{Scope: target.scope}); got != want || levels[2].Verified.Launches != 8 {
			t.Errorf("%v us against 10: %s, %+v", micros, got, levels)
		}
	}
}

func TestDecideKeepsAnIncumbentThatSharedNoRound(t *testing.T) {
	_, target := planned(t, 1)
	bcastByB := slices.Clone(bcastByA)
	bcastByB[0].Algorithm = "b"
	for firstRound, want := range map[int]Standing{0: Wider, 4: NotBetter} {
		base, old, fresh := newConfiguration(Choices{}), newConfiguration(Choices{Rules: bcastByB}), newConfiguration(Choices{Rules: bcastByA})
		trial := target.timing(collectives.Bcast, 1536, collectives.Candidate{})
		for round := range 4 {
			times := []bench.Sample{{Trial: trial, Value: 5 + 0.1*float64(round%2)}}
			old.record(round, times)
			fresh.record(firstRound+round, times)
		}
		v := verification{measured: measurements{base, old, fresh}, passed: map[collectives.Safety]Choices{collectives.Fast: fresh.choices}}
		current := Result{Scope: target.scope, Depth: Carried, Levels: []Level{{Safety: collectives.Fast, Choices: old.choices}}}
		if got := standing(target, Searched, v, &current); got != want {
			t.Errorf("launched from round %d: %s", firstRound, got)
		}
	}
}

func TestConfirmOverrunsItsShareOnlyToReachTheFewestLaunches(t *testing.T) {
	for latest, want := range map[time.Duration]int{time.Minute: 1, 0: 0} {
		m, target := planned(t, 0.5)
		confirmed, err := confirm(t.Context(), target, nil, nil, ruleSets{collectives.Strict: bcastByA}, target.spent, latest)
		if err != nil || len(confirmed.rules[collectives.Fast]) != want || len(m.requests) != 3*want {
			t.Errorf("with time until %s: %v after %d launches, %v", latest, confirmed.rules, len(m.requests), err)
		}
		if isAdvised := len(*target.notes) > 0; isAdvised != (want == 0) {
			t.Errorf("with time until %s: %q", latest, *target.notes)
		}
	}
}
