package demand

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/requests"
	"switchpoint/internal/tuning"
)

// mostLayouts bounds a record, and with it the work of planning and of every status.
const mostLayouts = 200

// An allotment is one user's jobs on some number of nodes.
type allotment struct{ user, nodes int }

func (a allotment) compare(b allotment) int { return cmp.Or(a.user-b.user, a.nodes-b.nodes) }

// askedOf weighs requests. One has no duration, so each hour in which it was made counts as an hour
// on its nodes. That undercounts long jobs, but an array of short ones cannot drown out the rest.
func askedOf(hours map[requests.Request]int, shape cluster.Shape) map[allotment][]tuning.Demand {
	asked := map[allotment][]tuning.Demand{}
	for _, r := range slices.SortedFunc(maps.Keys(hours), func(a, b requests.Request) int { return a.Compare(b.Layout) }) {
		layout := tuning.Packed(r.Ranks, cmp.Or(r.PPN, shape.Cores, r.Ranks))
		if shape.Nodes == 1 && r.PPN == 0 {
			layout.PPN = r.Ranks
		}
		if nodes := layout.Nodes(); nodes <= slipFactor*shape.Nodes {
			key := allotment{r.User, nodes}
			asked[key] = append(asked[key], tuning.Demand{Layout: layout, NodeHours: float64(hours[r] * nodes)})
		}
	}
	return asked
}

// accounted turns usage into demand, and returns the share whose ranks are a guess. Where the
// accounting does not know a job's ranks, it ran what its user asked for on as many nodes, or
// else one on each CPU. On one node that is left out, since most such jobs are not MPI's.
func accounted(usage []cluster.Usage, asked map[allotment][]tuning.Demand, shape cluster.Shape) (all []tuning.Demand, guessed float64) {
	spread := func(ranks int, u cluster.Usage) tuning.Demand {
		return tuning.Demand{Layout: tuning.Packed(ranks, (ranks+u.Nodes-1)/u.Nodes), NodeHours: u.NodeHours}
	}
	for _, u := range usage {
		switch own := asked[allotment{u.User, u.Nodes}]; {
		case u.Ranks > 0:
			all = append(all, spread(u.Ranks, u))
		case len(own) > 0:
			whole := total(own)
			for _, d := range own {
				all = append(all, tuning.Demand{Layout: d.Layout, NodeHours: u.NodeHours * d.NodeHours / whole})
			}
		case u.Nodes > 1 || u.Parallel:
			// A scheduler's CPUs may be hardware threads.
			if ranks := min(u.CPUs, u.Nodes*shape.Cores); ranks > 1 {
				all, guessed = append(all, spread(ranks, u)), guessed+u.NodeHours
			}
		}
	}
	if guessed > 0 {
		guessed /= total(all)
	}
	return bounded(all), guessed
}

// bounded adds up each layout's node-hours. If there are too many layouts, the common ones stay
// as they are, and the rare ones of like nodes and ranks per node become the commonest among them.
func bounded(all []tuning.Demand) []tuning.Demand {
	all = merged(all, func(l tuning.Layout) [2]int { return [2]int{l.Ranks, l.PPN} })
	if len(all) <= mostLayouts {
		return all
	}
	common, rare := all[:mostLayouts/2], all[mostLayouts/2:]
	for width := 1.0 / 16; ; width *= 1.25 {
		// One node, and one rank a node, are kinds of their own at any width.
		band := func(n int) int { return int(math.Ceil(math.Log2(float64(n)) / width)) }
		few := merged(rare, func(l tuning.Layout) [2]int { return [2]int{band(l.Nodes()), band(l.PPN)} })
		if len(common)+len(few) <= mostLayouts {
			return slices.SortedFunc(slices.Values(slices.Concat(common, few)), heaviestFirst)
		}
	}
}

// merged gives the first layout of each kind the node-hours of all, and sorts them.
func merged(all []tuning.Demand, kindOf func(tuning.Layout) [2]int) []tuning.Demand {
	places, firsts := map[[2]int]int{}, []tuning.Demand{}
	for _, d := range all {
		if i, known := places[kindOf(d.Layout)]; known {
			firsts[i].NodeHours += d.NodeHours
		} else {
			places[kindOf(d.Layout)], firsts = len(firsts), append(firsts, d)
		}
	}
	slices.SortFunc(firsts, heaviestFirst)
	return firsts
}

func heaviestFirst(a, b tuning.Demand) int {
	return cmp.Or(cmp.Compare(b.NodeHours, a.NodeHours), b.Compare(a.Layout))
}
