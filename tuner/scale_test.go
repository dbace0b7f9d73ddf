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

var thousandNodes = Layout{Ranks: 1024 * 128, PPN: 128}

func TestMemoryCapsEachCollectiveByItsOwnNeed(t *testing.T) {
	plan := simulatedPlan(0)
	plan.Scope.MaxBytes, plan.NodeMemory = 1<<30, 64<<30
	for layout, want := range map[Layout][3]int{
		pair:                   {1 << 30, 1 << 29, 1 << 29},
		{Ranks: 1024, PPN: 32}: {128 << 20, 256 << 10, 128 << 10},
		{Ranks: 4096, PPN: 1}:  {1 << 30, 256 << 10, 256 << 10},
		thousandNodes:          {32 << 20, 512, 256},
	} {
		scope := plan.ScopeOf(layout)
		got := [3]int{scope.MaxBytesOf(collectives.Bcast), scope.MaxBytesOf(collectives.Allgather), scope.MaxBytesOf(collectives.Alltoall)}
		if got != want || !scope.Covers(scope) || scope.Holds(collectives.Alltoall, want[2]+8) {
			t.Errorf("%s: bcast, allgather and alltoall go up to %d bytes, want %d", layout, got, want)
		}
	}
}

// large returns a machine whose launches take seconds to start, and a plan for all of it.
func large(seed uint64, layout Layout) (*simulated, Plan) {
	m, plan := newSimulated(seed), simulatedPlan(seed)
	m.startUp, m.memory, m.slowdown = 5*time.Second, 64<<30, gainsEverywhere
	plan.Layouts, plan.Budget, plan.NodeMemory = []Layout{layout}, 20*time.Minute, m.memory
	return m, plan
}

// The machine crashes a launch that overfills a node, and kills a trial at its limit.
func TestAThousandNodesAreTunedWithoutAFault(t *testing.T) {
	for name, ops := range map[string][]collectives.Op{"with alltoall": simulatedPlan(0).Scope.Collectives, "without": {collectives.Bcast}} {
		m, plan := large(1, thousandNodes)
		plan.Scope.Collectives, m.slowNode = ops, 2
		r := m.sweep(t, plan)[0]
		if bcastChoice(r, collectives.Strict, 1<<19) != "a" || eagerLimit(r) == simulatedLimit || len(r.Failures) > 0 ||
			slices.ContainsFunc(m.requests, func(r Request) bool { return r.Phase == Control }) || hasNote(r, "repeated") {
			t.Errorf("%s: %v; notes: %q", name, r.Level(collectives.Strict).Choices, r.Notes)
		}
	}
}

func TestAnAlltoallOutsideTheScopeIsNotTakenForAHang(t *testing.T) {
	m, plan := large(2, Layout{Ranks: 1024, PPN: 8})
	plan.Scope.Collectives, plan.Budget = []collectives.Op{collectives.Bcast}, 10*time.Hour
	m.slowdown = func(c call) float64 {
		if c.op == collectives.Alltoall {
			return 1500 * gainsEverywhere(c) // 10 s at 1 MiB, where bcast takes 0.1 ms
		}
		return gainsEverywhere(c)
	}
	if r := m.sweep(t, plan)[0]; eagerLimit(r) == simulatedLimit || hasNote(r, "hung") {
		t.Errorf("%q", r.Notes)
	}
}

func TestALimitIsJudgedOnTheMessagesThatACallSends(t *testing.T) {
	eight := target{layout: Layout{Ranks: 8, PPN: 1}}
	limit := protocols.Setting{DefaultLimit: 4096, EagerLimit: 16384}
	for c, want := range map[cell]bool{
		{op: collectives.Allreduce, bytes: 64 << 10}: true, // a ring sends eighths
		{op: collectives.Allreduce, bytes: 2 << 10}:  false,
		{op: collectives.Allgather, bytes: 2 << 10}:  true, // doubling sends four blocks
		{op: collectives.Allgather, bytes: 64 << 10}: false,
		{op: bench.Exchange, bytes: 64 << 10}:        false,
		{op: collectives.Barrier}:                    false,
	} {
		if c.task = bench.Time; eight.movedBy(tuning.LimitSetting(limit))(c) != want {
			t.Errorf("%s of %d bytes: want %v", c.op, c.bytes, want)
		}
	}
}

func TestCoreDistanceIsTheMachinesOwnAndOfOneNode(t *testing.T) {
	distancesOn := func(layout Layout) (seen []protocols.Distance) {
		m, plan := newSimulated(3), simulatedPlan(3)
		// Near cores on a slow processor, where the noise straddles the usual limit.
		plan.Layouts, m.slowdown, m.nearTrip = []Layout{layout}, faster("a", 0.5), 180
		for _, gain := range m.sweep(t, plan)[0].Level(collectives.Strict).Verified.ByDistance {
			seen = append(seen, gain.Distance)
		}
		return seen
	}
	if one, two := distancesOn(pair), distancesOn(Layout{Ranks: 4, PPN: 2}); len(one) != 1 || !slices.Equal(two, []protocols.Distance{protocols.Unknown}) {
		t.Errorf("one node has %v, and two have %v", one, two)
	}
}
