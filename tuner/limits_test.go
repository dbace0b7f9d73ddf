package tuner

import (
	"slices"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// twoProtocols makes a rendezvous cost 3 us more than an eager message, and
// eager copies three times as slow between far cores: they cross at 15 kB there.
func twoProtocols(c call) float64 {
	micros := 4 + float64(c.bytes)/1e4
	if c.isEager() {
		micros -= 3
		if c.far {
			micros += 2 * float64(c.bytes) / 1e4
		}
	}
	return micros / (1 + float64(c.bytes)/1e4)
}

func eagerLimit(r tuning.Result) int {
	for _, setting := range r.Level(collectives.Strict).Protocols {
		return setting.EagerLimit
	}
	return simulatedLimit
}

func TestEagerLimit(t *testing.T) {
	for name, test := range map[string]struct {
		farShare  float64
		adjust    func(*Plan)
		low, high int
	}{
		"near cores take what pays":        {0, func(*Plan) {}, 32 << 10, 300 << 10},
		"far cores bound it":               {0.5, func(*Plan) {}, 8 << 10, 17 << 10},
		"so do far cores that were unseen": {0, func(p *Plan) { p.AssumeFarCores = true }, 8 << 10, 17 << 10},
		"max_eager caps it":                {0, func(p *Plan) { p.MaxEager = 8 << 10 }, 8 << 10, 8 << 10},
		"unmeasured sizes stay":            {0, func(p *Plan) { p.Scope.MaxBytes = 4 << 10 }, simulatedLimit, simulatedLimit},
	} {
		var limits []int
		for seed := range uint64(7) {
			m, plan := newSimulated(seed), simulatedPlan(seed)
			m.farShare, m.slowdown = test.farShare, twoProtocols
			test.adjust(&plan)
			limits = append(limits, eagerLimit(m.sweep(t, plan)[0]))
		}
		if slices.Sort(limits); limits[3] < test.low || limits[3] > test.high {
			t.Errorf("%s: limits %d, want a median from %d to %d", name, limits, test.low, test.high)
		}
	}
}

func TestALayersOwnLimitIsProbedAndNeverLowered(t *testing.T) {
	m := newSimulated(1)
	m.slowdown, m.blockingLimit = twoProtocols, 100_000
	settings := m.sweep(t, simulatedPlan(1))[0].Level(collectives.Strict).Protocols
	for _, request := range m.requests {
		if slices.ContainsFunc(request.Choices.Protocols, func(s protocols.Setting) bool { return s.EagerLimit <= 100_000 }) {
			t.Fatalf("it tried %+v", request.Choices.Protocols)
		}
	}
	if len(settings) != 1 || settings[0].Layer != "ucx" {
		t.Errorf("%+v", settings)
	}
}

func TestProtocolsCrossWhereTheyShould(t *testing.T) {
	m := newSimulated(21)
	m.farShare, m.slowdown = 1, twoProtocols
	crossings := m.sweep(t, simulatedPlan(21))[0].Crossings
	if len(crossings) != len(patterns) {
		t.Fatalf("got %v", crossings)
	}
	for _, c := range crossings {
		if c.Distance != protocols.Far || c.DefaultPayload != simulatedLimit-simulatedHeader || c.Bytes < 12_000 || c.Bytes > 19_000 {
			t.Errorf("got %+v, want a crossing near 15000 on far cores", c)
		}
	}
}

func TestALimitIsLoweredOnlyIfTheSiteAllows(t *testing.T) {
	for _, allow := range []bool{false, true} {
		m, plan := newSimulated(22), simulatedPlan(22)
		plan.AllowLowerEager = allow
		m.slowdown = func(c call) float64 {
			if c.isEager() && c.bytes > 1024 {
				return 3
			}
			return 1
		}
		if got := eagerLimit(m.sweep(t, plan)[0]); (got < simulatedLimit) != allow || got > simulatedLimit {
			t.Errorf("allowed %v: limit %d", allow, got)
		}
	}
}

// The screening sees a ruinous loss, and verification a lesser one.
func TestALimitThatSlowsSmallCallsIsNotKept(t *testing.T) {
	for slowdown, isVerified := range map[float64]bool{5: false, 1.6: true} {
		m := newSimulated(23)
		m.slowdown = func(c call) float64 {
			if c.bytes < 100 && c.eagerLimit > 20_000 && c.op != bench.PingPong {
				return slowdown
			}
			return twoProtocols(c)
		}
		plan := simulatedPlan(23)
		plan.MaxEager, plan.Budget = 32<<10, 90*time.Second
		result := m.sweep(t, plan)[0]
		if got := eagerLimit(result); got != 16<<10+128 || hasNote(result, "did not hold up") != isVerified {
			t.Errorf("%g times as slow: limit %d; notes: %v", slowdown, got, result.Notes)
		}
	}
}

func TestCellsThatLoseAreShown(t *testing.T) {
	m, plan := newSimulated(24), simulatedPlan(24)
	plan.MaxEager = 16 << 10
	m.slowdown = func(c call) float64 {
		if c.op == collectives.Bcast && c.bytes == 12<<10 && c.isEager() {
			return twoProtocols(c) * 3.5
		}
		return twoProtocols(c)
	}
	losses := m.sweep(t, plan)[0].Level(collectives.Strict).Verified.Losses
	if len(losses) == 0 || losses[0].Op != collectives.Bcast || losses[0].Bytes != 12<<10 || losses[0].Gain.High > 0.8 {
		t.Errorf("got %v", losses)
	}
}

func TestALimitInDoubtDoesNotCostTheRules(t *testing.T) {
	var notes []string
	kept := 0
	for seed := range uint64(10) {
		m, plan := newSimulated(seed), simulatedPlan(seed)
		// Only the curves and a lone limit speak for the limit, and verification has one look.
		m.slowdown = func(c call) float64 {
			if c.phase == Curves {
				return twoProtocols(c)
			}
			return faster("a", 0.5)(c)
		}
		plan.MaxEager, plan.Budget = 8<<10, 13*time.Second
		result := m.sweep(t, plan)[0]
		kept, notes = kept+min(len(result.Level(collectives.Strict).Rules), 1), append(notes, result.Notes...)
	}
	if kept < 7 {
		t.Errorf("%d of 10 sweeps have rules; notes: %q", kept, notes)
	}
}

func TestALimitThatIsLeftAloneSaysWhy(t *testing.T) {
	for reason, isSlowed := range map[string]func(call) bool{
		"the curves predict":            func(call) bool { return true },
		"no other made the collectives": func(c call) bool { return c.phase != Curves },
	} {
		m := newSimulated(25)
		m.slowdown = func(c call) float64 {
			if isSlowed(c) && c.isEager() && c.bytes > simulatedLimit {
				return 3
			}
			return 1
		}
		if result := m.sweep(t, simulatedPlan(25))[0]; eagerLimit(result) != simulatedLimit || !hasNote(result, reason) {
			t.Errorf("limit %d; want a note that %s in %q", eagerLimit(result), reason, result.Notes)
		}
	}
}
