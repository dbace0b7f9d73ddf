package simgrid

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning/profile"
)

// simulation has links of 1 MB/s and 1 ms between neighbours, and a rank on each node.
func simulation(t *testing.T, kind, shape string) Simulation {
	testbed.Need(t, "smpirun")
	m, err := topology.Generate(kind, shape)
	s := Simulation{Machine: m, Costs: p2p.Of(nil, collectives.Strict), Timeout: time.Minute, MemoryBytes: 1 << 30, Env: os.Environ()}
	if err := cmp.Or(err, s.Costs.Override("1ms", "1MB", "10kB")); err != nil {
		t.Fatal(err)
	}
	for node := range m.Nodes() {
		s.Slots = append(s.Slots, cluster.Slot{Node: node})
	}
	return s
}

func TestMessagesTakeWhatTheCostsSay(t *testing.T) {
	for _, c := range []struct {
		kind, shape string
		flows       [][3]int
		seconds     float64
	}{
		{"tree", "4x1", [][3]int{{0, 1, 9000}}, 0.001 + 0.009},
		{"tree", "4x1", [][3]int{{0, 1, 11000}}, 0.003 + 0.011},
		{"tree", "4x1", [][3]int{{0, 1, 1e5}, {1, 0, 1e5}, {2, 3, 1e5}}, 0.003 + 0.1},
		{"tree", "2x2x1", [][3]int{{0, 2, 1e5}, {1, 3, 1e5}, {2, 0, 1e5}}, 0.006 + 0.2},
		{"fattree", "2x2x1", [][3]int{{0, 2, 1e5}, {1, 3, 1e5}}, 0.006 + 0.1},
		{"torus", "5x3x1", [][3]int{{0, 7, 1e5}, {1, 2, 1e5}}, 0.003 + 0.2},
		{"dragonfly", "2x2x2x1", [][3]int{{0, 6, 9000}}, 0.0025 + 0.009},
	} {
		s := simulation(t, c.kind, c.shape)
		var flows []profile.Flow
		for _, f := range c.flows {
			flows = append(flows, profile.Flow{Src: f[0], Dst: f[1], Bytes: int64(f[2])})
		}
		var script Script
		script.Exchange(0, len(s.Slots), flows, 0)
		if got, err := s.Replay(t.Context(), script.Trace(len(s.Slots))); err != nil || math.Abs(got/c.seconds-1) > 0.01 {
			t.Errorf("%+v: got %g s, %v", c, got, err)
		}
	}
}

func TestOnlyTrafficBothWaysIsSlowerOverTCP(t *testing.T) {
	s := simulation(t, "tree", "2x1")
	s.Costs.Network.TCP = true
	both := []profile.Flow{{Src: 0, Dst: 1, Bytes: 1e6}, {Src: 1, Dst: 0, Bytes: 1e6}}
	for i, seconds := range []float64{1.003, 1.053} {
		var script Script
		script.Exchange(0, 2, both[:i+1], 0)
		if got, err := s.Replay(t.Context(), script.Trace(2)); err != nil || math.Abs(got/seconds-1) > 0.01 {
			t.Errorf("%d way(s): got %g s, %v", i+1, got, err)
		}
	}
}

func TestEveryTwinRuns(t *testing.T) {
	race := Race{Simulation: simulation(t, "tree", "4x1"), MinBytes: 64, MaxBytes: 64 << 10, Cache: t.TempDir()}
	race.Timeout = time.Hour
	for op, names := range twins {
		race.candidates = append(race.candidates, collectives.Algorithm{Op: op, Name: defaultName})
		for name := range names {
			race.candidates = append(race.candidates, collectives.Algorithm{Op: op, Name: name})
		}
	}
	advice, err := race.Run(t.Context())
	if err != nil || len(advice) != 8*5+1 {
		t.Fatalf("%d cells, %v", len(advice), err)
	}
	for _, a := range advice {
		if len(a.Unfinished) > 0 || a.Micros < 1000 || a.Micros > a.DefaultMicros || a.Micros > 1e6 {
			t.Errorf("got %#v", a)
		}
	}
}

func TestADeadlockIsNoResult(t *testing.T) {
	trace := Trace{Text: "0 init\n1 init\n0 recv 1 0 8 6\n0 finalize\n1 finalize\n", Ranks: 2}
	if got, err := simulation(t, "tree", "2x1").Replay(t.Context(), trace); err == nil || !strings.Contains(err.Error(), "deadlocked") {
		t.Errorf("got %g, %v", got, err)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add("0 init\n0 isend 1 0 8 0\n1 sendRecv 8 0 8 0 6 6\n")
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "trace")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		trace, err := ReadTrace(path)
		if err == nil && slices.ContainsFunc(trace.Flows, func(f profile.Flow) bool { return max(f.Src, f.Dst) >= trace.Ranks || f.Bytes < 0 }) {
			t.Errorf("got %+v", trace)
		}
	})
}
