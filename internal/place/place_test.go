package place

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning/profile"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

// testEffort keeps the tests quick under the race detector.
const testEffort = 0.003

func placer(t rapid.TB, source Source) Placer {
	m, err := source.Load(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return Placer{m, p2p.Of(nil, collectives.Strict), 1}
}

// grid returns a shuffled stencil of edge^3 ranks.
func grid(edge int) Traffic {
	t := Traffic{Ranks: edge * edge * edge}
	label := rand.New(rand.NewPCG(1, 1)).Perm(t.Ranks)
	for rank := range t.Ranks {
		for _, stride := range []int{1, edge, edge * edge} {
			if rank/stride%edge+1 < edge {
				t.Flows = append(t.Flows, profile.Flow{Src: label[rank], Dst: label[rank+stride], Bytes: 1000, Messages: 1})
			}
		}
	}
	return t
}

func drawCase(t *rapid.T) (Placer, Traffic) {
	p := placer(t, Source{Topology: rapid.SampledFrom([]string{"tree:5x3", "fattree:2x3x2", "torus:3x4x2", "torus:5x1", "dragonfly:3x2x2x2"}).Draw(t, "topology")})
	for node := 1; node < p.Nodes(); node++ {
		p.Hosts[node].Slots = rapid.IntRange(0, p.Hosts[node].Slots).Draw(t, "slots")
	}
	_, cores := p.Slots()
	traffic := Traffic{Ranks: rapid.IntRange(1, cores).Draw(t, "ranks")}
	for range rapid.IntRange(0, 40).Draw(t, "flows") {
		rank := rapid.IntRange(0, traffic.Ranks-1)
		traffic.Flows = append(traffic.Flows, profile.Flow{Src: rank.Draw(t, "src"), Dst: rank.Draw(t, "dst"), Bytes: rapid.Int64Range(0, 1e15).Draw(t, "bytes"), Messages: 1})
	}
	return p, traffic
}

func checkSlots(t rapid.TB, p Placer, slots []cluster.Slot, taken map[[2]int]bool) {
	for rank, slot := range slots {
		core := [2]int{slot.Node, slot.Core}
		if slot.Rank != rank || slot.Core >= p.Hosts[slot.Node].Slots || taken[core] {
			t.Fatalf("bad slot %+v among %v", slot, slots)
		}
		taken[core] = true
	}
}

func TestAMappingFitsRepeatsAndIsNoWorseThanThePlainOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, traffic := drawCase(t)
		m, err := p.mapWith(traffic, testEffort/10)
		again, _ := p.mapWith(traffic, testEffort/10)
		if err != nil || len(m.Placement) != traffic.Ranks || m.Cost > min(m.Block.Cost, m.Cyclic.Cost)*(1+1e-8) || !slices.Equal(m.Placement, again.Placement) {
			t.Fatalf("got %+v, then %+v, %v", m, again, err)
		}
		checkSlots(t, p, m.Placement, map[[2]int]bool{})
	})
}

func TestAShuffledStencilIsPutTogetherAgain(t *testing.T) {
	if m, err := placer(t, Source{Topology: "tree:64x8"}).mapWith(grid(8), 20*testEffort); err != nil || m.CutPairs > 630 {
		t.Errorf("%d edges are cut, %v", m.CutPairs, err)
	}
	// Each of the 48 cut edges can be one hop long.
	if m, err := placer(t, Source{Topology: "torus:2x2x2x8"}).mapWith(grid(4), 20*testEffort); err != nil || m.HopBytes != 48*1000 {
		t.Errorf("got %g bytes times hops, %v", m.HopBytes, err)
	}
}

func TestTheCostKnowsTheProtocol(t *testing.T) {
	// Rank 0 sends nearly the same to 1 and to 2, but to 2 it is just over the eager limit.
	p := placer(t, Source{Topology: "tree:2x2"})
	traffic := Traffic{4, []profile.Flow{{Src: 0, Dst: 1, Bytes: 110 * 16000, Messages: 110}, {Src: 0, Dst: 2, Bytes: 100 * 17000, Messages: 100}}}
	for _, c := range []struct {
		latency, limit string
		neighbour      int
	}{{"", "", 2}, {"", "32KiB", 1}, {"0", "", 1}} {
		own := p
		if err := own.Override(c.latency, "", c.limit); err != nil {
			t.Fatal(err)
		}
		if m, _ := own.Map(traffic); m.Placement[0].Node != m.Placement[c.neighbour].Node {
			t.Errorf("%+v: got %v", c, m.Placement)
		}
	}
}

func TestPartnersShareACache(t *testing.T) {
	testbed.Need(t, "lstopo-no-graphics")
	p := placer(t, Source{Topology: "tree:2x4", Node: "local", Env: []string{"HWLOC_SYNTHETIC=pack:2 core:2 pu:1"}})
	traffic := Traffic{Ranks: 8}
	for rank := range 4 {
		traffic.Flows = append(traffic.Flows, profile.Flow{Src: rank, Dst: rank + 4, Bytes: 1e6}, profile.Flow{Src: rank, Dst: rank ^ 1, Bytes: 1e5})
	}
	m, err := p.Map(traffic)
	for rank := range 4 {
		if a, b := m.Placement[rank], m.Placement[rank+4]; err != nil || a.Node != b.Node || a.Core/2 != b.Core/2 {
			t.Errorf("got %v, %v", m.Placement, err)
		}
	}
}

func TestJobsGetPartsOfTheirOwn(t *testing.T) {
	// Two squares are free, and first-fit takes a row.
	p := placer(t, Source{Topology: "torus:6x6x2", Nodelist: "n[0-3,6-7,18-19,24-25,28]"})
	d, err := p.Divide([]Job{{"a", Traffic{Ranks: 8}}, {"b", Traffic{Ranks: 7}}})
	if err != nil {
		t.Fatal(err)
	}
	taken := map[[2]int]bool{}
	for _, part := range d.Jobs {
		if checkSlots(t, p, part.Placement, taken); part.Inside != 1 || part.Nodelist != "n[0-1,6-7]" && part.Nodelist != "n[18-19,24-25]" {
			t.Errorf("got %+v", part)
		}
	}
	if _, err := p.Divide([]Job{{"a", Traffic{Ranks: 21}}, {"b", Traffic{Ranks: 1}}}); !usage.Is(err) {
		t.Errorf("too many ranks give %v", err)
	}
}

func TestRoundsHoldEveryMessageAndShareNoLink(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, traffic := drawCase(t)
		slots, _ := p.Cyclic(traffic.Ranks)
		o, err := p.Order(traffic, slots, 100)
		all, computed := o.Local, 0.0
		for _, round := range o.Rounds {
			var links []topology.Link
			for _, f := range round.Messages {
				route := p.Route(slots[f.Src].Node, slots[f.Dst].Node)
				if slices.ContainsFunc(route, func(link topology.Link) bool { return slices.Contains(links, link) }) {
					t.Fatalf("%v shares a link in %v", f, round)
				}
				links = append(links, route...)
			}
			all, computed = append(all, round.Messages...), computed+round.Compute
		}
		missing := slices.ContainsFunc(traffic.Flows, func(f profile.Flow) bool { return !slices.Contains(all, f) })
		if err != nil || missing || len(all) != len(traffic.Flows) || len(o.Rounds) > 0 && math.Abs(computed-100) > 1e-6 {
			t.Fatalf("got %+v, %v", o, err)
		}
	})
}
