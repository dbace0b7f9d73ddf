package place

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/tuning/profile"
)

// A stream is all that one node's ranks send to another's. Its ends are crews.
type stream struct {
	from, to int
	micros   float64
}

// A reliever moves whole nodes' ranks, or crews, to unload the busiest links. Few hops
// are not enough where jobs' routes cross: a phase lasts as long as its busiest link does.
type reliever struct {
	topology.Network
	// node is each crew's, and streams are those that it sends or receives.
	node    []int
	streams [][]stream
	load    map[topology.Link]*float64
	routes  map[[2]int][]*float64
}

// relieve trades crews within each part. A job without flows, or a very large one, stays as it is.
func (p Placer) relieve(jobs []Job, parts []Part) {
	const steps, sweeps = 1e7, 3000
	r := reliever{p.Machine.Network, topology.Span(0, p.Nodes()), make([][]stream, p.Nodes()), map[topology.Link]*float64{}, map[[2]int][]*float64{}}
	var all []stream
	partners := make([][]int, p.Nodes())
	for i, part := range parts {
		if len(part.Nodes) > mostRelieved {
			continue
		}
		all = append(all, p.streams(jobs[i].Flows, part.Placement)...)
		for _, node := range part.Nodes {
			partners[node] = slices.DeleteFunc(slices.Clone(part.Nodes), func(other int) bool { return p.Hosts[other].Slots != p.Hosts[node].Slots })
		}
	}
	var crews []int
	var strain float64
	for _, s := range all {
		r.streams[s.from], r.streams[s.to], strain = append(r.streams[s.from], s), append(r.streams[s.to], s), strain+r.add(s, 1)
	}
	for crew, streams := range r.streams {
		if len(streams) > 0 {
			crews = append(crews, crew)
		}
	}
	random, best, least := rand.New(rand.NewPCG(p.Seed, 0)), slices.Clone(r.node), strain
	tries := min(steps*len(crews)/(8*len(all)+1), sweeps*len(crews))
	for try := range tries {
		a := crews[random.IntN(len(crews))]
		b := partners[a][random.IntN(len(partners[a]))]
		temperature := least / float64(len(all)) * float64(tries-try) / float64(tries)
		if change := r.trade(a, b); change > temperature*random.ExpFloat64() {
			r.trade(a, b)
		} else if strain += change; strain < least*(1-1e-6) {
			least = strain
			copy(best, r.node)
		}
	}
	for _, part := range parts {
		for i, slot := range part.Placement {
			part.Placement[i].Node, part.Placement[i].Host = best[slot.Node], p.Hosts[best[slot.Node]].Name
		}
	}
}

// mostRelieved nodes in a job keep the table of routes small.
const mostRelieved = 512

func (p Placer) streams(flows []profile.Flow, slots []cluster.Slot) (streams []stream) {
	place := map[[2]int]int{}
	for _, f := range flows {
		ends := [2]int{slots[f.Src].Node, slots[f.Dst].Node}
		if _, known := place[ends]; ends[0] == ends[1] {
			continue
		} else if !known {
			place[ends], streams = len(streams), append(streams, stream{from: ends[0], to: ends[1]})
		}
		streams[place[ends]].micros += p.Costs.Network.Micros(f.Bytes, f.Messages)
	}
	return streams
}

// trade swaps two crews, and returns the change in strain.
func (r *reliever) trade(a, b int) (change float64) {
	for _, sign := range []float64{-1, 1} {
		for _, s := range r.streams[a] {
			change += r.add(s, sign)
		}
		for _, s := range r.streams[b] {
			if s.from != a && s.to != a {
				change += r.add(s, sign)
			}
		}
		if sign < 0 {
			r.node[a], r.node[b] = r.node[b], r.node[a]
		}
	}
	return change
}

// add puts a stream on its route, or takes it off. Strain is the sum of the loads' fourth powers.
func (r *reliever) add(s stream, sign float64) (change float64) {
	ends := [2]int{r.node[s.from], r.node[s.to]}
	route, known := r.routes[ends]
	if !known {
		for _, link := range r.Route(ends[0], ends[1]) {
			r.load[link] = cmp.Or(r.load[link], new(0.0))
			route = append(route, r.load[link])
		}
		r.routes[ends] = route
	}
	for _, load := range route {
		before := *load * *load
		*load += sign * s.micros
		after := *load * *load
		change += after*after - before*before
	}
	return change
}
