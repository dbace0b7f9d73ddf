package mapping

import "slices"

// A refiner improves a split by Fiduccia and Mattheyses' method: it makes the best
// move of each vertex once, even at a loss, and goes back to the best state that it met.
type refiner struct {
	*bisection
	split
	// gain is what moving a vertex saves, and across how many of its arcs are cut.
	gain   []float32
	across []int32
	// load is the ranks on side 0, and slack how far it may be out of balance.
	load, slack int32
	moved       []bool
	queues      [2]queue
}

// refine keeps the balance exactly, or else to within a vertex.
func (b *bisection) refine(side []uint8, exactly bool) split {
	const mostPasses = 8
	r := refiner{bisection: b, split: split{side: side}, gain: make([]float32, len(side)), across: make([]int32, len(side)), moved: make([]bool, len(side))}
	if !exactly {
		r.slack = slices.Max(b.ranks)
	}
	position := make([]int32, len(side))
	r.queues = [2]queue{{key: r.gain, position: position}, {key: r.gain, position: position}}
	for v, own := range side {
		if own == 0 {
			r.load, r.gain[v] = r.load+b.ranks[v], -b.pull[v]
		} else {
			r.cost, r.gain[v] = r.cost+float64(b.pull[v]), b.pull[v]
		}
		for _, a := range b.from(int32(v)) {
			if side[a.to] == own {
				r.gain[v] -= a.weight
			} else {
				r.gain[v], r.across[v], r.cost = r.gain[v]+a.weight, r.across[v]+1, r.cost+float64(a.weight)/2
			}
		}
	}
	r.excess = r.off(r.slack)
	for range mostPasses {
		if !r.pass() && r.excess == 0 {
			break
		}
	}
	return r.split
}

// off returns by how many ranks the load lies outside its range, widened by some slack.
func (r *refiner) off(slack int32) int32 { return max(r.least-slack-r.load, r.load-r.most-slack, 0) }

// pass reports whether it found something better.
func (r *refiner) pass() bool {
	for v, own := range r.side {
		if r.moved[v] = false; r.across[v] > 0 || r.gain[v] >= 0 {
			r.queues[own].update(int32(v))
		}
	}
	best, kept, patience := r.split, 0, min(len(r.side)/4+4, 200)
	// Moves may stray further from the balance than results.
	leeway := r.slack + int32(1+len(r.side)/64)
	var moves []int32
	for len(moves)-kept < patience || best.excess > 0 {
		v, found := r.pick(leeway, best.excess > 0)
		if !found {
			break
		}
		r.moved[v], moves = true, append(moves, v)
		if r.move(v, true); r.beats(best) {
			best, kept = r.split, len(moves)
		}
	}
	r.queues[0].clear()
	r.queues[1].clear()
	for _, v := range moves[kept:] {
		r.move(v, false)
	}
	r.split = best
	return kept > 0
}

// pick takes the best vertex that the balance allows to move.
func (r *refiner) pick(leeway int32, unbalanced bool) (v int32, found bool) {
	var from uint8
	if unbalanced {
		leeway = r.slack
	}
	switch first, second := &r.queues[0], &r.queues[1]; {
	case r.off(leeway) > 0 && r.load < r.least:
		from = 1
	case r.off(leeway) > 0:
	case len(first.heap) == 0 || len(second.heap) > 0 && r.gain[second.heap[0]] > r.gain[first.heap[0]]:
		from = 1
	}
	if len(r.queues[from].heap) == 0 && unbalanced {
		// The sides are not joined by any edge.
		for v, own := range r.side {
			if own == from && !r.moved[v] {
				r.queues[from].update(int32(v))
			}
		}
	}
	return r.queues[from].pop()
}

func (r *refiner) move(v int32, queueing bool) {
	r.cost -= float64(r.gain[v])
	r.load += r.ranks[v] * (2*int32(r.side[v]) - 1)
	r.side[v] ^= 1
	r.excess, r.gain[v], r.across[v] = r.off(r.slack), -r.gain[v], int32(len(r.from(v)))-r.across[v]
	for _, a := range r.from(v) {
		if r.side[a.to] == r.side[v] {
			r.gain[a.to] -= 2 * a.weight
			r.across[a.to]--
		} else {
			r.gain[a.to] += 2 * a.weight
			r.across[a.to]++
		}
		if queueing && !r.moved[a.to] {
			r.queues[r.side[a.to]].update(a.to)
		}
	}
}
