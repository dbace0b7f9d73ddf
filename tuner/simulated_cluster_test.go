package tuner

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
)

// clusterAlgorithms have real names, and cost what their formulas say. The default
// takes the first for small calls and the second for large ones.
var clusterAlgorithms = map[collectives.Op][]collectives.Candidate{
	collectives.Allgather: {{Algorithm: "bruck"}, {Algorithm: "ring"}, {Algorithm: "neighbor"}, {Algorithm: "linear"}},
	collectives.Allreduce: {{Algorithm: "recursive_doubling"}, {Algorithm: "ring"}, {Algorithm: "rabenseifner"}, {Algorithm: "nonoverlapping"}},
	collectives.Alltoall:  {{Algorithm: "modified_bruck"}, {Algorithm: "pairwise"}, {Algorithm: "linear"}},
	collectives.Bcast: {
		{Algorithm: "binomial"}, {Algorithm: "binary_tree"}, {Algorithm: "knomial"}, {Algorithm: "scatter_allgather"},
		{Algorithm: "pipeline", SegmentBytes: 32 << 10},
	},
	collectives.Reduce: {{Algorithm: "binomial"}, {Algorithm: "binary"}, {Algorithm: "rabenseifner"}, {Algorithm: "linear"}},
}

// clusterMicros is a call's true time. The ranks of a node share its link. No formula knows two things:
// how well each algorithm is written, which is worth 15%, and its luck on each layout, which is worth 4%.
func clusterMicros(layout Layout, op collectives.Op, bytes int, candidate collectives.Candidate, eagerLimit int) float64 {
	line := model.Hockney{Alpha: 2, Beta: math.Sqrt(float64(layout.PPN)) / 12_500}
	if layout.Nodes() == 1 {
		line = model.Hockney{Alpha: 0.4, Beta: 1.0 / 5_000}
	}
	micros := line.Micros(bytes)
	if algorithms := clusterAlgorithms[op]; algorithms != nil {
		if candidate.IsDefault() {
			candidate = algorithms[min(bytes/(16<<10), 1)]
		}
		micros, _ = collectives.Cost(line.Network(), op, candidate, layout.Ranks, bytes)
		name := string(op) + candidate.String()
		micros *= math.Exp(0.15*lasting(name) + 0.04*lasting(name+layout.String()))
	}
	// A handshake costs more than a copy up to 64 KiB, and less from there on.
	switch isEager := bytes <= eagerLimit-simulatedHeader; {
	case bytes <= 64<<10 && !isEager:
		micros *= 1.2
	case bytes > 64<<10 && isEager:
		micros *= 1.1
	}
	return micros
}

// lasting draws a normal number that is always the same for a name.
func lasting(name string) float64 {
	hash := fnv.New64()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(hash.Sum64(), 0)).NormFloat64()
}

// Cluster returns a flexible sweep of simulated nodes with 64 cores and 256 GiB, where a launch takes 3 s to start.
func Cluster(seed uint64, nodes int, budget time.Duration) Sweep {
	m, plan := newSimulated(seed), simulatedPlan(seed)
	m.startUp, m.memory, m.algorithms = 3*time.Second, 256<<30, clusterAlgorithms
	m.slowdown = func(c call) float64 {
		return clusterMicros(c.layout, c.op, c.bytes, c.candidate, c.eagerLimit) / c.micros()
	}
	plan.Layouts, _ = cluster.Shape{Nodes: nodes, Cores: 64, Sockets: 2}.Layouts(nil, nil)
	plan.Flexible, plan.Budget, plan.Nodes, plan.Reach, plan.NodeMemory, plan.Demand = true, budget, nodes, 2, m.memory, jobs(nodes)
	plan.Scope.Collectives = []collectives.Op{collectives.Allgather, collectives.Allreduce, collectives.Alltoall, collectives.Bcast, collectives.Reduce}
	return Sweep{Plan: plan, Machine: m, Library: m, Vet: m.Vet}
}

// jobs returns the layouts of 400 jobs. Each octave of node counts has as many, and half take a power of two.
// Six in ten fill their nodes, and one in ten has a last node that is part empty. Node-hours grow as the root of the nodes.
func jobs(most int) (demand []Demand) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 400 {
		octave := random.Float64() * math.Log2(float64(most))
		if random.IntN(2) == 0 {
			octave = math.Round(octave)
		}
		nodes, ppn := int(math.Round(math.Exp2(octave))), 64
		if random.IntN(10) >= 6 {
			ppn = []int{1, 2, 4, 8, 16, 32, 48, 60}[random.IntN(8)]
		}
		layout := tuning.Packed(nodes*ppn, ppn)
		if random.IntN(10) == 0 {
			layout = tuning.Packed(layout.Ranks-random.IntN(ppn), ppn)
		}
		if i := slices.IndexFunc(demand, func(d Demand) bool { return d.Layout == layout }); i >= 0 {
			demand[i].NodeHours += math.Sqrt(float64(nodes))
		} else if layout.Ranks > 1 {
			demand = append(demand, Demand{Layout: layout, NodeHours: math.Sqrt(float64(nodes))})
		}
	}
	return demand
}

// TrueGains returns the mean log gain of some choices over the cells of a layout, and the most that any could have.
func TrueGains(plan Plan, layout Layout, choices Choices) (gain, hindsight float64) {
	limit, scope, cells := simulatedLimit, plan.ScopeOf(layout), 0.0
	for _, setting := range choices.Protocols {
		if layout.Uses(setting.Transport) {
			limit = setting.EagerLimit
		}
	}
	for _, op := range scope.Collectives {
		for bytes := 20; bytes <= scope.MaxBytesOf(op); bytes *= 2 {
			base, best := clusterMicros(layout, op, bytes, collectives.Candidate{}, simulatedLimit), math.Inf(1)
			for _, candidate := range clusterAlgorithms[op] {
				best = min(best, clusterMicros(layout, op, bytes, candidate, 64<<10+simulatedHeader))
			}
			gain += math.Log(base / clusterMicros(layout, op, bytes, choices.Rules.Choice(op, bytes), limit))
			hindsight, cells = hindsight+math.Log(base/best), cells+1
		}
	}
	return gain / cells, hindsight / cells
}
