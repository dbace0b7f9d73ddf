package tuner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
)

func TestWavesShareNoNode(t *testing.T) {
	layouts := []Layout{{Ranks: 6, PPN: 1}, {Ranks: 7, PPN: 2}, {Ranks: 2, PPN: 1}, {Ranks: 8, PPN: 2}}
	same := func(l Layout) Layout { return l }
	want := [][]Layout{{layouts[0], layouts[2]}, {layouts[1], layouts[3]}}
	if got := inWaves(layouts, same, 8); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("on 8 nodes: %v", got)
	}
	if got := inWaves(layouts, same, 0); len(got) != len(layouts) {
		t.Errorf("without nodes to share out: %v", got)
	}
}

func TestLayoutsTakeTurnsIfTheyDisturbEachOther(t *testing.T) {
	t.Parallel()
	for _, disturbs := range []bool{false, true} {
		s := Cluster(1, 8, 10*time.Minute)
		m := s.Machine.(*simulated)
		alone, checks := m.slowdown, 0
		m.slowdown = func(c call) float64 {
			// The check launches the first lane alone, and then beside the others.
			if disturbs && c.phase == Disturbance && c.firstNode == 0 && checks%2 == 0 {
				return 1.5 * alone(c)
			}
			return alone(c)
		}
		fails := m.startFails
		m.startFails = func(number int, r Request) (failure bench.Failure) {
			if r.Phase == Disturbance && r.FirstNode == 0 {
				checks++
			}
			if r.FirstNode+r.Layout.Nodes() > s.Plan.Nodes {
				t.Errorf("%s was launched from node %d", r.Layout, r.FirstNode)
			}
			return fails(number, r)
		}
		results, err := s.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		beside := slices.ContainsFunc(m.requests, func(r Request) bool { return r.Phase == Verify && r.FirstNode > 0 })
		noted := strings.Contains(strings.Join(results[0].Notes, " "), "times as long as alone")
		if beside == disturbs || noted != disturbs {
			t.Errorf("disturbed: %v; verified side by side: %v; notes: %q", disturbs, beside, results[0].Notes)
		}
	}
}

func TestLayoutsTakeTurnsIfTheyDoNotStartSideBySide(t *testing.T) {
	t.Parallel()
	s := Cluster(1, 8, 20*time.Minute)
	m := s.Machine.(*simulated)
	m.startFails = func(_ int, r Request) (failure bench.Failure) {
		if r.FirstNode > 0 {
			return bench.Crashed
		}
		return failure
	}
	results, err := s.Run(t.Context())
	if err != nil || len(results) < 2 || !hasNote(results[0], "side by side") {
		t.Fatalf("%d results, %v", len(results), err)
	}
}

func TestALadderWithNothingToGainChangesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		s := Cluster(seed, 4, 10*time.Minute)
		s.Machine.(*simulated).slowdown = func(call) float64 { return 1 }
		results, err := s.Run(t.Context())
		if err != nil || len(results) < 3 || slices.ContainsFunc(results, hasAnything) {
			t.Errorf("seed %d: %v, %+v", seed, err, results)
		}
	}
}
