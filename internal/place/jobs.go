package place

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/sys/usage"
)

// MostJobs can be placed at once.
const MostJobs = 256

// A Job wants whole nodes. One without flows is taken to talk all to all.
type Job struct {
	Name string
	Traffic
}

// A Part is one job's nodes.
type Part struct {
	Name  string `json:"name"`
	Ranks int    `json:"ranks"`
	// Nodelist is a value for Slurm's --nodelist.
	Nodelist string `json:"nodelist"`
	Nodes    []int  `json:"nodes"`
	Shape
	Placement []cluster.Slot `json:"placement"`
}

// A Shape describes the routes between a part's nodes.
type Shape struct {
	MeanHops float64 `json:"mean_hops"`
	// Inside is the share of their links that are the part's own.
	Inside float64 `json:"routes_inside"`
}

// badness counts a link twice if others may use it.
func (s Shape) badness() float64 { return s.MeanHops * (2 - s.Inside) }

// A Division has a part for each job, and the part that the next free nodes would be.
type Division struct {
	Jobs     []Part `json:"jobs"`
	FirstFit []Part `json:"first_fit"`
	// Simulated is nil unless SimGrid was asked.
	Simulated *JobTimes `json:"simulated,omitempty"`
}

// Divide gives each job a compact part, and maps it there. The parts together are
// never less compact than first-fit's.
func (p Placer) Divide(jobs []Job) (d Division, err error) {
	best, err := p.firstFit(jobs)
	if err == nil {
		d.FirstFit, err = p.parts(jobs, best)
	}
	if err != nil {
		return d, err
	}
	badness := func(parts [][]int) (sum float64) {
		for _, nodes := range parts {
			sum += float64(len(nodes)) * p.shape(nodes).badness()
		}
		return sum
	}
	// Large jobs need the first pick, but may leave crumbs, so other orders get a try.
	order, random, least := largestFirst(jobs), rand.New(rand.NewPCG(p.Seed, 0)), badness(best)
	const mostOrders, steps = 8, 1e7
	for range min(max(steps/(len(jobs)*p.Nodes()), 1), mostOrders) {
		if parts := p.pickInTurn(jobs, order, random); parts != nil && badness(parts) < least {
			best, least = parts, badness(parts)
		}
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	d.Jobs, err = p.parts(jobs, best)
	return d, err
}

// firstFit gives each job the next free nodes that it may have. Small jobs can so break up all
// islands or blocks that a later one needs, and the largest then go first.
func (p Placer) firstFit(jobs []Job) ([][]int, error) {
	parts, err := p.fitInTurn(jobs, topology.Span(0, len(jobs)))
	if err != nil && p.Confinement != nil {
		return p.fitInTurn(jobs, largestFirst(jobs))
	}
	return parts, err
}

func largestFirst(jobs []Job) []int {
	order := topology.Span(0, len(jobs))
	slices.SortStableFunc(order, func(a, b int) int { return jobs[b].Ranks - jobs[a].Ranks })
	return order
}

func (p Placer) fitInTurn(jobs []Job, order []int) ([][]int, error) {
	free, parts := p.Usable(), make([][]int, len(jobs))
	for _, i := range order {
		rooms, err := p.Rooms(free, jobs[i].Ranks)
		if err != nil && p.Confinement == nil {
			return nil, usage.Mark(fmt.Errorf("the %d free nodes run out at job %s: give fewer jobs, or more nodes", len(p.Usable()), jobs[i].Name))
		} else if err != nil {
			return nil, usage.Mark(fmt.Errorf("job %s: %w", jobs[i].Name, err))
		}
		// The tightest room leaves the wide ones to other jobs.
		room := slices.MinFunc(rooms, func(a, b []int) int { return len(a) - len(b) })
		for wanted := jobs[i].Ranks; wanted > 0; room = room[1:] {
			parts[i], wanted = append(parts[i], room[0]), wanted-p.Hosts[room[0]].Slots
		}
		free = without(free, parts[i])
	}
	return parts, nil
}

func without(free, sorted []int) []int {
	return slices.DeleteFunc(free, func(node int) bool { _, taken := slices.BinarySearch(sorted, node); return taken })
}

// pickInTurn lets each job take the best of the parts grown from some free nodes.
// It returns nil if the others leave too little for one.
func (p Placer) pickInTurn(jobs []Job, order []int, random *rand.Rand) [][]int {
	const steps, mostSeeds = 2e7, 64
	free, parts := p.Usable(), make([][]int, len(jobs))
	for _, i := range order {
		rooms, err := p.Rooms(free, jobs[i].Ranks)
		if err != nil {
			return nil
		}
		size := jobs[i].Ranks/p.Hosts[free[0]].Slots + 1
		seeds, least := min(steps/len(jobs)/len(free)/size, mostSeeds), math.Inf(1)
		offer := func(nodes []int) {
			if badness := p.shape(nodes).badness(); nodes != nil && badness < least {
				parts[i], least = nodes, badness
			}
		}
		rooms = rooms[:min(len(rooms), mostSeeds)]
		for _, room := range rooms {
			offer(p.box(room, jobs[i].Ranks))
			for _, seed := range random.Perm(len(room))[:min(seeds/len(rooms), len(room))] {
				offer(p.grow(room, seed, jobs[i].Ranks))
			}
		}
		free = without(free, parts[i])
	}
	return parts
}

// box takes the first nodes in the order of repeated halving, which is quick on any machine.
func (p Placer) box(free []int, ranks int) (part []int) {
	var take func(nodes []int)
	take = func(nodes []int) {
		if ranks > 0 && len(nodes) == 1 {
			part, ranks = append(part, nodes[0]), ranks-p.Hosts[nodes[0]].Slots
		} else if ranks > 0 {
			first, second := p.Halve(nodes)
			take(first)
			take(second)
		}
	}
	if take(slices.Clone(free)); ranks > 0 {
		return nil
	}
	slices.Sort(part)
	return part
}

// grow adds, again and again, the free node that is nearest to all that it has.
func (p Placer) grow(free []int, next, ranks int) (part []int) {
	distance := make([]float64, len(free))
	for ; ranks > 0; next = floats.MinIdx(distance) {
		if len(part) == len(free) {
			return nil
		}
		part, ranks, distance[next] = append(part, free[next]), ranks-p.Hosts[free[next]].Slots, math.Inf(1)
		for i, node := range free {
			distance[i] += float64(p.Hops(free[next], node))
		}
	}
	slices.Sort(part)
	return part
}

// shape samples the routes between sorted nodes.
func (p Placer) shape(nodes []int) Shape {
	const mostRoutes = 600
	pairs, random := len(nodes)*(len(nodes)-1), rand.New(rand.NewPCG(0, 0))
	if pairs == 0 {
		return Shape{Inside: 1}
	}
	var hops, inside float64
	isOwn := map[topology.Link]bool{}
	for pair := range min(pairs, mostRoutes) {
		if pairs > mostRoutes {
			pair = random.IntN(pairs)
		}
		from := pair % len(nodes)
		for _, link := range p.Route(nodes[from], nodes[(from+1+pair/len(nodes))%len(nodes)]) {
			link.Lane = 0
			if _, known := isOwn[link]; !known {
				isOwn[link] = !slices.ContainsFunc(p.Owners(link), func(node int) bool { _, held := slices.BinarySearch(nodes, node); return !held })
			}
			if hops++; isOwn[link] {
				inside++
			}
		}
	}
	return Shape{hops / float64(min(pairs, mostRoutes)), inside / hops}
}

func (p Placer) parts(jobs []Job, nodes [][]int) (parts []Part, err error) {
	for i, job := range jobs {
		own, names := p, p.Names(nodes[i])
		own.Machine, _ = p.Only(topology.Named(names)) // the names are its own
		own.Confinement = nil
		m, err := own.mapWith(job.Traffic, 1/float64(2*len(jobs)))
		if err != nil {
			return nil, err
		}
		parts = append(parts, Part{job.Name, job.Ranks, cluster.Compress(names), nodes[i], p.shape(nodes[i]), m.Placement})
	}
	p.relieve(jobs, parts)
	return parts, nil
}
