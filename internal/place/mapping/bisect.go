package mapping

import (
	"math/rand/v2"
	"slices"
)

// A bisection is the problem of putting each vertex on side 0 or 1.
type bisection struct {
	Graph
	// ranks is how many a vertex stands for, and pull what it costs more on side 1,
	// through its edges to the rest of the machine.
	ranks []int32
	pull  []float32
	// Side 0 takes from least to most ranks.
	least, most int32
}

// A split is a solution.
type split struct {
	side []uint8
	cost float64
	// excess is the ranks by which it misses the balance.
	excess int32
}

func (s split) beats(other split) bool {
	return s.excess < other.excess || s.excess == other.excess && s.cost < other.cost-1e-6
}

// solve contracts the graph level by level, splits the smallest, and refines on the way back.
func (b *bisection) solve(random *rand.Rand, finest bool) split {
	const smallest, starts = 24, 3
	if b.size() > smallest {
		if coarse, into := b.contract(random); coarse.size() < b.size()*19/20 {
			above := coarse.solve(random, false).side
			side := make([]uint8, b.size())
			for v := range side {
				side[v] = above[into[v]]
			}
			return b.refine(side, finest)
		}
	}
	var best split
	for start := range starts {
		// The balance makes the smaller side grow round its one vertex.
		side := slices.Repeat([]uint8{uint8(random.IntN(2))}, b.size())
		side[random.IntN(len(side))] ^= 1
		if s := b.refine(side, finest); start == 0 || s.beats(best) {
			best = s
		}
	}
	return best
}

// contract merges each vertex with the free neighbour that it is most tied to.
func (b *bisection) contract(random *rand.Rand) (coarse *bisection, into []int32) {
	var total int32
	for _, ranks := range b.ranks {
		total += ranks
	}
	into = slices.Repeat([]int32{-1}, b.size())
	pairs := make([][2]int32, 0, b.size())
	for _, i := range random.Perm(b.size()) {
		v := int32(i)
		if into[v] >= 0 {
			continue
		}
		mate, strongest := v, float32(0)
		for _, a := range b.from(v) {
			if into[a.to] >= 0 {
				continue
			}
			if tie := a.weight * a.weight / float32(b.ranks[a.to]); tie > strongest && b.ranks[v]+b.ranks[a.to] <= total/8 {
				mate, strongest = a.to, tie
			}
		}
		into[v], into[mate] = int32(len(pairs)), int32(len(pairs))
		pairs = append(pairs, [2]int32{v, mate})
	}
	coarse = &bisection{ranks: make([]int32, len(pairs)), pull: make([]float32, len(pairs)), least: b.least, most: b.most}
	graph := newBuilder(len(pairs), len(b.arcs)*3/4)
	for c, pair := range pairs {
		for _, v := range slices.Compact(pair[:]) {
			coarse.ranks[c] += b.ranks[v]
			coarse.pull[c] += b.pull[v]
			for _, a := range b.from(v) {
				if into[a.to] != int32(c) {
					graph.add(arc{into[a.to], a.weight})
				}
			}
		}
		graph.next()
	}
	coarse.Graph = graph.Graph
	return coarse, into
}
