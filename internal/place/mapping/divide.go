package mapping

import (
	"math"
	"math/rand/v2"
	"slices"

	"switchpoint/internal/cluster/topology"
)

// A region is some nodes, and the ranks that are to go on them.
type region struct {
	nodes  []int
	slots  int32
	centre topology.Point
	ranks  []int32
}

// A divider halves the machine and the graph together, until each region is a node.
type divider struct {
	*problem
	random *rand.Rand
	// tries is the bisections to take the best of, for each region.
	tries int
	// closed says whether a torus's rings count as closed. Open ones orient the
	// halves alike, which closed ones leave to chance, but waste the closing links.
	closed bool
	// where is each rank's region, and local its place in the bisection at hand.
	where []*region
	local []int32
}

func (d *divider) region(nodes []int) *region {
	r := &region{nodes: nodes}
	for _, node := range nodes {
		r.slots += int32(d.slots[node])
	}
	if d.torus != nil {
		r.centre = d.torus.Centre(nodes)
	}
	return r
}

// divide returns each rank's node.
func (d *divider) divide() []int32 {
	whole := d.region(slices.Clone(d.usable))
	d.where, d.local = slices.Repeat([]*region{whole}, d.size()), slices.Repeat([]int32{-1}, d.size())
	for v := range int32(d.size()) {
		whole.ranks = append(whole.ranks, v)
	}
	for level := []*region{whole}; len(level) > 0; {
		level = d.halveAll(slices.DeleteFunc(level, func(r *region) bool { return len(r.nodes) == 1 || len(r.ranks) == 0 }))
	}
	nodes := make([]int32, d.size())
	for v, r := range d.where {
		nodes[v] = int32(r.nodes[0])
	}
	return nodes
}

// halveAll halves next the region that is most tied to those already halved, so
// that each lines up with its neighbours.
func (d *divider) halveAll(level []*region) (next []*region) {
	waiting := queue{key: make([]float32, len(level)), position: make([]int32, len(level))}
	number := map[*region]int32{}
	for i, r := range level {
		number[r] = int32(i)
		waiting.update(int32(i))
	}
	for range level {
		i, _ := waiting.pop()
		first, second := d.network.Halve(level[i].nodes)
		halves := [2]*region{d.region(first), d.region(second)}
		d.share(level[i].ranks, halves, d.tries, nil)
		next = append(next, halves[:]...)
		if d.torus == nil {
			continue
		}
		for _, v := range level[i].ranks {
			for _, a := range d.from(v) {
				if j, waits := number[d.where[a.to]]; waits {
					waiting.key[j] += a.weight
					waiting.update(j)
				}
			}
		}
	}
	// The first were halved before their neighbours had shown where they would go.
	for i := 0; i < len(next) && d.torus != nil && d.tries > 1; i += 2 {
		d.reshare([2]*region(next[i:]), d.tries/2)
	}
	return next
}

// reshare is share for two regions that have their ranks, and never makes them worse.
func (d *divider) reshare(halves [2]*region, tries int) {
	side := slices.Concat(make([]uint8, len(halves[0].ranks)), slices.Repeat([]uint8{1}, len(halves[1].ranks)))
	d.share(slices.Concat(halves[0].ranks, halves[1].ranks), halves, tries, side)
}

// share deals ranks out to two regions, from a given start if there is one.
func (d *divider) share(ranks []int32, halves [2]*region, tries int, start []uint8) {
	b := d.bisection(ranks, halves)
	// Ranks that fit one half cut nothing there.
	for side, half := range halves {
		if start == nil && int(half.slots) >= len(ranks) {
			start = slices.Repeat([]uint8{uint8(side)}, len(ranks))
		}
	}
	best := split{excess: math.MaxInt32}
	if start != nil {
		best = b.refine(start, true)
	}
	for range tries {
		if s := b.solve(d.random, true); s.beats(best) {
			best = s
		}
	}
	halves[0].ranks, halves[1].ranks = nil, nil
	for i, v := range ranks {
		half := halves[best.side[i]]
		d.where[v], half.ranks = half, append(half.ranks, v)
	}
}

func (d *divider) bisection(ranks []int32, halves [2]*region) *bisection {
	count, arcs := int32(len(ranks)), 0
	b := &bisection{ranks: slices.Repeat([]int32{1}, len(ranks)), pull: make([]float32, count), least: max(count-halves[1].slots, 0), most: min(halves[0].slots, count)}
	for i, v := range ranks {
		d.local[v], arcs = int32(i), arcs+len(d.from(v))
	}
	b.Graph = Graph{make([]int32, 1, count+1), make([]arc, 0, arcs)}
	between := d.apart(halves[0], halves[1])
	for i, v := range ranks {
		for _, a := range d.from(v) {
			if other := d.where[a.to]; d.local[a.to] >= 0 {
				b.arcs = append(b.arcs, arc{d.local[a.to], a.weight})
			} else if d.torus != nil {
				b.pull[i] += a.weight * float32((d.apart(halves[1], other)-d.apart(halves[0], other))/between)
			}
		}
		b.starts = append(b.starts, int32(len(b.arcs)))
	}
	for _, v := range ranks {
		d.local[v] = -1
	}
	return b
}

// apart matters only in a torus. Elsewhere both halves of a region are as far from the rest.
func (d *divider) apart(a, b *region) float64 {
	if d.torus == nil {
		return 1
	}
	return d.torus.Apart(a.centre, b.centre, d.closed)
}
