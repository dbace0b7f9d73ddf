package tuner

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

var update = flag.Bool("update", false, "rewrite testdata/decisions.txt")

func gainsEverywhere(c call) float64 {
	return faster("a", 0.5)(c) * faster("risky", 0.3)(c) * twoProtocols(c)
}

// scenarios between them reach every phase, and every way out of one.
var scenarios = []struct {
	name   string
	adjust func(*simulated, *Plan)
}{
	{"nothing to gain", func(m *simulated, _ *Plan) { m.slowdown = faster("a", 1) }},
	{"rules and a limit", func(*simulated, *Plan) {}},
	{"drifting cores", func(m *simulated, p *Plan) { m.farShare, p.AssumeFarCores = 0.5, true }},
	{"a tight budget", func(_ *simulated, p *Plan) { p.Budget = 13 * time.Second }},
	{"a small gain", func(m *simulated, _ *Plan) { m.slowdown = faster("b", 0.93) }},
	{"both transports", func(_ *simulated, p *Plan) { p.Layouts = []tuning.Layout{{Ranks: 8, PPN: 4}} }},
	{"a layer's own limit", func(m *simulated, p *Plan) { m.blockingLimit, p.AllowLowerEager = 10_000, true }},
	{"gapless", func(m *simulated, _ *Plan) { m.span = collectives.Gapless }},
	{"whole", func(m *simulated, _ *Plan) { m.span = collectives.Whole }},
	{"hidden", func(m *simulated, _ *Plan) { m.hidden = []collectives.Op{collectives.Bcast} }},
	{"exhaustive", func(_ *simulated, p *Plan) { p.Exhaustive = true }},
	{"one program", func(_ *simulated, p *Plan) {
		p.Focus = []Focus{{bench.Exchange, 4 << 10, 16 << 10, 0.3}, {collectives.Bcast, 64 << 10, 1 << 20, 0.4}}
		p.Scope, p.Budget = ScopeFor(p.Focus), 40*time.Second
	}},
	{"several layouts", func(m *simulated, p *Plan) {
		p.Layouts, p.Flexible, p.Budget = []tuning.Layout{{Ranks: 16, PPN: 1}, {Ranks: 4, PPN: 1}}, true, time.Hour
		m.slowdown = func(c call) float64 {
			return faster("a", float64(c.layout.Ranks)/20)(c) * faster("b", 3.2/float64(c.layout.Ranks))(c)
		}
	}},
	{"faults", func(m *simulated, _ *Plan) {
		m.fails = func(c call, t bench.Trial) string {
			switch {
			case c.op == collectives.Alltoall && c.algorithm == "default" && c.phase == Race && c.bytes > 4096:
				return "crashed"
			case c.algorithm == "b" && c.bytes > 4096:
				return "hung"
			case c.algorithm == "a" && t.Quirks&bench.MixedTypes != 0:
				return "wrong"
			}
			return ""
		}
	}},
	{"losses when deployed", func(m *simulated, p *Plan) {
		p.MaxEager = 32 << 10
		m.slowdown = func(c call) float64 {
			if c.phase == Verify && (c.algorithm == "risky" || c.bytes < 100 && c.eagerLimit > 20_000) {
				return 3
			}
			return gainsEverywhere(c)
		}
	}},
}

// A change that is meant to leave the method alone must leave this file alone.
// Each seed has three nights: a first sweep, a second one, and a recheck.
func TestDecisionsAreAsRecorded(t *testing.T) {
	t.Parallel()
	var got strings.Builder
	for _, scenario := range scenarios {
		for seed := range uint64(2) {
			var current []tuning.Result
			for night := range uint64(3) {
				m, plan := newSimulated(10*seed+night), simulatedPlan(10*seed+night)
				m.slowdown, plan.Recheck = gainsEverywhere, night == 2
				if scenario.adjust(m, &plan); plan.Recheck {
					plan.Flexible = false
				}
				results := m.sweep(t, plan, current...)
				fmt.Fprintf(&got, "%s, seed %d: %d launches in %.1f s\n", scenario.name, plan.Seed, len(m.requests), m.spent.Seconds())
				for _, result := range results {
					writeDecisions(&got, result)
				}
				if current == nil {
					current = results
				}
			}
		}
	}
	const path = "testdata/decisions.txt"
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func writeDecisions(w *strings.Builder, result tuning.Result) {
	fmt.Fprintf(w, "  %s: %s\n", result.Layout, result.Standing)
	for _, level := range result.Levels {
		if level.Verified == nil {
			continue
		}
		fmt.Fprintf(w, "    %s %v:", level.Safety, level.Verified.Gain)
		for _, setting := range level.Protocols {
			fmt.Fprintf(w, " %s=%d", setting.Transport, setting.EagerLimit)
		}
		for _, rule := range level.Rules {
			fmt.Fprintf(w, " %s[%d,%d]=%s", rule.Op, rule.FromBytes, rule.ToBytes, rule.Candidate)
		}
		fmt.Fprintln(w)
	}
	for _, note := range result.Notes {
		fmt.Fprintf(w, "    %s\n", note)
	}
}
