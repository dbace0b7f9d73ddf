package mapping

import (
	"math/rand/v2"
	"slices"
)

// An annealer trades ranks between nodes, taking losses less and less readily.
type annealer struct {
	*problem
	random *rand.Rand
	// node is each rank's, members each node's ranks, and slot a rank's place among those.
	node, slot []int32
	members    [][]int32
}

// anneal makes some tries, from a heat that is a share of a mean edge's weight.
func (p *problem) anneal(start []int32, random *rand.Rand, tries int, heat float64) []int32 {
	const stages = 50
	a := annealer{p, random, slices.Clone(start), make([]int32, len(start)), make([][]int32, len(p.slots))}
	for v, node := range start {
		a.slot[v], a.members[node] = int32(len(a.members[node])), append(a.members[node], int32(v))
	}
	var weights float64
	for _, arc := range p.arcs {
		weights += float64(arc.weight)
	}
	for stage := range stages {
		temperature := heat * weights / float64(len(p.arcs)) * float64(p.network.FewestHops()) * float64(stages-1-stage) / stages
		for try := range tries / stages {
			a.try(int32((stage*(tries/stages)+try)%len(start)), float32(temperature))
		}
	}
	return a.node
}

// try offers a rank a slot on the node of one of its peers.
func (a *annealer) try(v int32, temperature float32) {
	here, there := a.node[v], a.node[a.peer(v)]
	if here == there && a.slots[here] == 1 || a.torus != nil && a.random.Uint32()%4 == 0 {
		there = a.node[a.peer(a.peer(v))]
	}
	if here == there {
		return
	}
	bearable := temperature * float32(a.random.ExpFloat64())
	loss := a.loss(v, -1, here, there)
	if len(a.members[there]) < a.slots[there] && loss <= bearable {
		last := a.members[here][len(a.members[here])-1]
		a.put(last, here, a.slot[v])
		a.members[here], a.members[there] = a.members[here][:len(a.members[here])-1], append(a.members[there], v)
		a.put(v, there, int32(len(a.members[there])-1))
		return
	}
	// The way back is most likely to suit one who is near.
	w := a.peer(a.peer(v))
	if a.node[w] != there || a.random.Uint32()%2 == 0 {
		w = a.members[there][a.random.IntN(len(a.members[there]))]
	}
	if loss+a.loss(w, v, there, here) <= bearable {
		slot := a.slot[v]
		a.put(v, there, a.slot[w])
		a.put(w, here, slot)
	}
}

func (a *annealer) put(v, node, slot int32) {
	a.node[v], a.slot[v], a.members[node][slot] = node, slot, v
}

func (a *annealer) peer(v int32) int32 {
	if arcs := a.from(v); len(arcs) > 0 {
		return arcs[a.random.IntN(len(arcs))].to
	}
	return v
}

// loss is what moving a rank costs, once another has moved the other way.
func (a *annealer) loss(v, other, from, to int32) (loss float32) {
	for _, arc := range a.from(v) {
		peer := a.node[arc.to]
		if arc.to == other {
			peer = from
		}
		loss += arc.weight * float32(a.hops(to, peer)-a.hops(from, peer))
	}
	return loss
}
