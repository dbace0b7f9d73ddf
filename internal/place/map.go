// Package place decides where ranks and jobs go, and in which order messages do.
// Its gains are estimates from the fitted costs of messages, not measurements.
package place

import (
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place/mapping"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

// Traffic is what some ranks send each other.
type Traffic struct {
	Ranks int
	Flows []profile.Flow
}

// NewTraffic has the ranks that the flows name, or more if given.
func NewTraffic(flows []profile.Flow, ranks int) (Traffic, error) {
	named := 0
	for _, f := range flows {
		named = max(named, f.Src+1, f.Dst+1)
	}
	if ranks > 0 && ranks < named {
		return Traffic{}, usage.Mark(fmt.Errorf("the traffic names rank %d, but there are %d ranks: raise --ranks", named-1, ranks))
	}
	return Traffic{max(named, ranks), flows}, nil
}

// A Placer knows a machine, and what its messages cost.
type Placer struct {
	topology.Machine
	p2p.Costs
	Seed uint64
}

// A Mapping is the best placement found.
type Mapping struct {
	// Method is Mapped, or the plain policy that nothing beat.
	Method Policy `json:"method"`
	Score
	Block  Score `json:"block"`
	Cyclic Score `json:"cyclic"`
	// The gains are ratios of costs.
	GainOverBlock  float64        `json:"estimated_gain_over_block"`
	GainOverCyclic float64        `json:"estimated_gain_over_cyclic"`
	Costs          p2p.Costs      `json:"costs"`
	Placement      []cluster.Slot `json:"placement"`
}

// A Score is what a placement comes to.
type Score struct {
	// Cost adds up each message's time, times its hops over the fewest that there are.
	Cost float64 `json:"cost_us"`
	// CutPairs of ranks talk between nodes.
	CutPairs int     `json:"cut_pairs"`
	HopBytes float64 `json:"hop_bytes"`
}

// Map places the ranks, and never at a higher cost than Block or Cyclic.
func (p Placer) Map(t Traffic) (Mapping, error) { return p.mapWith(t, 1) }

func (p Placer) mapWith(t Traffic, effort float64) (Mapping, error) {
	room, err := p.room(t.Ranks)
	if err != nil {
		return Mapping{}, err
	} else if p.Confinement != nil {
		p.Machine, _ = p.Only(topology.Named(p.Names(room))) // the names are its own
	}
	block, _ := p.Block(t.Ranks) // both fit that room
	cyclic, _ := p.Cyclic(t.Ranks)
	m := Mapping{Method: Block, Block: p.Score(t, block), Cyclic: p.Score(t, cyclic), Costs: p.Costs, Placement: block}
	m.Score = m.Block
	offer := func(method Policy, slots []cluster.Slot) {
		if score := p.Score(t, slots); score.Cost < m.Cost*(1-1e-9) {
			m.Method, m.Score, m.Placement = method, score, slots
		}
	}
	offer(Cyclic, cyclic)
	edges := make([]mapping.Edge, len(t.Flows))
	for i, f := range t.Flows {
		edges[i] = mapping.Edge{A: f.Src, B: f.Dst, Weight: p.Costs.Network.Micros(f.Bytes, f.Messages)}
	}
	if slots, _ := p.Slots(); len(edges) > 0 {
		nodes := mapping.Map(mapping.NewGraph(t.Ranks, edges), p.Machine.Network, slots, p.Seed, effort)
		offer(Mapped, p.arrangeCores(t, p.slots(nodes), effort))
	}
	if m.GainOverBlock, m.GainOverCyclic = 1, 1; m.Cost > 0 {
		m.GainOverBlock, m.GainOverCyclic = m.Block.Cost/m.Cost, m.Cyclic.Cost/m.Cost
	}
	return m, nil
}

// arrangeCores maps each node's ranks onto its caches and sockets.
func (p Placer) arrangeCores(t Traffic, slots []cluster.Slot, effort float64) []cluster.Slot {
	if p.Interior == nil || p.Interior.IsFlat() {
		return slots
	}
	edges, ranks := make([][]mapping.Edge, p.Nodes()), make([][]int, p.Nodes())
	for _, f := range t.Flows {
		if from, to := slots[f.Src], slots[f.Dst]; from.Node == to.Node {
			edges[from.Node] = append(edges[from.Node], mapping.Edge{A: from.Core, B: to.Core, Weight: p.within(f)})
		}
	}
	for _, slot := range slots {
		ranks[slot.Node] = append(ranks[slot.Node], slot.Rank)
	}
	for node, own := range ranks {
		if len(edges[node]) == 0 {
			continue
		}
		share := effort * float64(len(own)) / float64(2*t.Ranks)
		for i, core := range mapping.Map(mapping.NewGraph(len(own), edges[node]), p.Interior, slices.Repeat([]int{1}, p.Interior.Nodes()), p.Seed, share) {
			slots[own[i]].Core = core
		}
	}
	return slots
}

// within prices a flow inside a node. A nominal network must not seem to beat measured memory.
func (p Placer) within(f profile.Flow) float64 {
	return min(p.Memory.Micros(f.Bytes, f.Messages), p.Costs.Network.Micros(f.Bytes, f.Messages)/4)
}

// Score prices a placement.
func (p Placer) Score(t Traffic, slots []cluster.Slot) (s Score) {
	var cut []int64
	for _, f := range t.Flows {
		switch from, to := slots[f.Src], slots[f.Dst]; {
		case from.Node != to.Node:
			hops := float64(p.Hops(from.Node, to.Node))
			s.Cost += p.Costs.Network.Micros(f.Bytes, f.Messages) * hops / float64(p.FewestHops())
			s.HopBytes, cut = s.HopBytes+hops*float64(f.Bytes), append(cut, int64(min(f.Src, f.Dst))<<32|int64(max(f.Src, f.Dst)))
		case p.Interior != nil:
			s.Cost += p.within(f) * float64(p.Interior.Hops(from.Core, to.Core)) / float64(p.Interior.FewestHops())
		case f.Src != f.Dst:
			s.Cost += p.within(f)
		}
	}
	slices.Sort(cut)
	s.CutPairs = len(slices.Compact(cut))
	return s
}
