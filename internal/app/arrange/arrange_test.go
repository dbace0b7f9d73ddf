package arrange

import (
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

// exhaustive tries every split of the components and of the cores.
func exhaustive(components []Component, chosen []int, cores int, inTurn []int) float64 {
	best := math.Inf(1)
	for ranks := 1; len(chosen) == 1 && ranks <= cores; ranks++ {
		best = min(best, components[chosen[0]].Seconds(ranks))
	}
	for mask := 1; mask < 1<<len(chosen)-1; mask++ {
		var sides [2][]int
		var bound [2]bool
		for i, c := range chosen {
			sides[mask>>i&1], bound[mask>>i&1] = append(sides[mask>>i&1], c), bound[mask>>i&1] || slices.Contains(inTurn, c)
		}
		best = min(best, exhaustive(components, sides[0], cores, inTurn)+exhaustive(components, sides[1], cores, inTurn))
		for own := 1; own < cores && (!bound[0] || !bound[1]); own++ {
			best = min(best, max(exhaustive(components, sides[0], own, inTurn), exhaustive(components, sides[1], cores-own, inTurn)))
		}
	}
	return best
}

func timeOf(p Plan, components []Component) (seconds float64) {
	for _, part := range p.InTurn {
		seconds += timeOf(part, components)
	}
	for _, part := range p.Beside {
		seconds = max(seconds, timeOf(part, components))
	}
	if i, err := strconv.Atoi(p.Component); err == nil {
		return components[i].Seconds(p.Ranks)
	}
	return seconds
}

func TestTheSearchFindsTheOptimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var components []Component
		var all []int
		cores := rapid.IntRange(1, 6).Draw(t, "cores")
		for i := range rapid.IntRange(1, 4).Draw(t, "components") {
			times := rapid.SliceOfN(rapid.IntRange(1, 30), cores, cores).Draw(t, "times")
			components, all = append(components, Component{strconv.Itoa(i), func(ranks int) float64 { return float64(times[ranks-1]) }}), append(all, i)
		}
		inTurn := all[:rapid.IntRange(0, len(all)).Draw(t, "in turn")]
		plan, want := Coupled(components, cores, [][]int{inTurn}), exhaustive(components, all, cores, inTurn)
		if plan.Seconds != want || timeOf(plan, components) != want || plan.Ranks > cores {
			t.Fatalf("%+v, want %v", plan, want)
		}
	})
}

func TestAScriptWaitsForAllAndFailsWithAny(t *testing.T) {
	plan := Plan{InTurn: []Plan{{Beside: []Plan{{InTurn: []Plan{{Component: "sleep 0.1"}, {Component: "echo a"}}}, {Component: "$LAST"}}}, {Component: "echo b"}}}
	for last, want := range map[string]string{"true": "a\nb\n", "false": "a\n"} {
		got, err := proc.Output(t.Context(), append(os.Environ(), "LAST="+last), "sh", "-c", plan.Script(func(p Plan) string { return p.Component }))
		if got != want || (err == nil) != (last == "true") {
			t.Errorf("%s: %q, %v", last, got, err)
		}
	}
}

func TestOneProgramIsSpreadWhereThatPays(t *testing.T) {
	crowding := func(l tuning.Layout) float64 { return 100/float64(l.Ranks) + float64(l.PPN) + 0.1*float64(l.Nodes()) }
	if best := Single(crowding, 16, 8, 16, 3); len(best) != 3 || best[0].Layout != (tuning.Layout{Ranks: 16, PPN: 2}) {
		t.Errorf("%+v", best)
	}
}
