// Package mapping lays a graph on a network, so that its edges' weights times
// their hops add up to little. It halves both together, with multilevel
// bisections, and then anneals. Its effort is counted in steps and not in time,
// so one seed gives one result on any number of processors.
package mapping

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"switchpoint/internal/cluster/topology"
)

type problem struct {
	Graph
	network topology.Network
	// torus is the network, if it is one.
	torus  *topology.Torus
	slots  []int
	usable []int
	// table has the hops between all nodes of a network that is not too large.
	table []uint16
}

func newProblem(g Graph, network topology.Network, slots []int) *problem {
	const mostTabled = 1024
	p := &problem{Graph: g, network: network, slots: slots}
	if torus, is := network.(topology.Torus); is {
		p.torus = &torus
	}
	for node := range slots {
		if slots[node] > 0 {
			p.usable = append(p.usable, node)
		}
		for other := 0; other < len(slots) && len(slots) <= mostTabled; other++ {
			p.table = append(p.table, uint16(network.Hops(node, other)))
		}
	}
	return p
}

func (p *problem) hops(a, b int32) int {
	if p.table != nil {
		return int(p.table[int(a)*len(p.slots)+int(b)])
	}
	return p.network.Hops(int(a), int(b))
}

func (p *problem) cost(nodes []int32) (cost float64) {
	for v, node := range nodes {
		for _, a := range p.from(int32(v)) {
			cost += float64(a.weight) * float64(p.hops(node, nodes[a.to]))
		}
	}
	return cost
}

// An effort of 1 visits this many arcs in each stage, which takes a second or two.
const dividingSteps, annealingSteps = 2e7, 1e8

// Map returns a node for each vertex. The nodes' slots must be enough.
func Map(g Graph, network topology.Network, slots []int, seed uint64, effort float64) []int {
	p := newProblem(g, network, slots)
	pass, halvings := float64(len(g.arcs)+4*g.size()), math.Log2(float64(min(len(p.usable), g.size()))+1)
	// Small graphs have few solutions, so their size bounds the effort too.
	bisections := min(effort*dividingSteps/(pass*halvings), float64(g.size()))
	attempts := 2 * int(min(max(math.Sqrt(bisections)/2, 1), 16))
	tries := int(min(max(bisections/float64(attempts), 1), 32))
	best := p.bestOf(attempts, seed, func(attempt int, random *rand.Rand) []int32 {
		return (&divider{problem: p, random: random, tries: tries, closed: attempt%2 == 0}).divide()
	})
	sweeps := min(effort*annealingSteps/pass, 20*float64(g.size()))
	if p.table == nil {
		sweeps /= 3
	}
	// Heat mends an irregular graph's cuts, but melts those of a regular one.
	divided, heats := best, []float64{0, 0.3, 1}
	best = p.bestOf(len(heats), seed, func(attempt int, random *rand.Rand) []int32 {
		if heats[attempt] == 0 || len(g.arcs) == 0 {
			return divided
		}
		return p.anneal(divided, random, int(sweeps*float64(g.size())), heats[attempt])
	})
	nodes := make([]int, len(best))
	for v, node := range best {
		nodes[v] = int(node)
	}
	return nodes
}

// bestOf makes attempts side by side.
func (p *problem) bestOf(attempts int, seed uint64, attempt func(int, *rand.Rand) []int32) []int32 {
	results, costs := make([][]int32, attempts), make([]float64, attempts)
	var group sync.WaitGroup
	for i := range attempts {
		group.Go(func() {
			results[i] = attempt(i, rand.New(rand.NewPCG(seed, uint64(i))))
			costs[i] = p.cost(results[i])
		})
	}
	group.Wait()
	return results[floats.MinIdx(costs)]
}
