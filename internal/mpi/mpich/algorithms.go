package mpich

import (
	"slices"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// An algorithm is what must be known to deploy one. The library checks no
// condition of a leaf, and gives no parameter a default.
type algorithm struct {
	// strict ones keep every call right, within their guards.
	strict bool
	guards []guard
	// radix and segment name the variables that set those, if it has them.
	radix, segment string
	// parameters are its leaf's others, at the values that their variables have.
	parameters string
}

// A guard is a test that a call must pass, and the test for all other calls.
type guard struct{ pass, fail string }

var (
	commutative = guard{"is_commutative=yes", "is_commutative=no"}
	builtIn     = guard{"is_op_built_in=yes", "is_op_built_in=no"}
	enough      = guard{"count=any", "count<pow2"}
	powerOfTwo  = guard{"comm_size=pow2", "comm_size=any"}
	nested      = guard{"comm_hierarchy=parent", "comm_hierarchy=any"}
	regular     = guard{"is_block_regular=yes", "is_block_regular=no"}
	notInPlace  = guard{"is_sendbuf_inplace=no", "is_sendbuf_inplace=yes"}
)

const topology = " topo_overhead=200 topo_diff_groups=2800 topo_diff_switches=1900 topo_same_switches=1600"

var (
	plain    = algorithm{strict: true}
	exchange = func(radix string, guards ...guard) algorithm {
		return algorithm{strict: true, guards: guards, radix: radix, parameters: "single_phase_recv=0"}
	}
	algorithms = map[collectives.Op]map[string]algorithm{
		collectives.Allgather: {
			"brucks": plain, "ring": plain, "nb": plain,
			"recursive_doubling": {strict: true, guards: []guard{powerOfTwo}},
			"k_brucks":           {strict: true, radix: "BRUCKS_KVAL"},
			"recexch_doubling":   exchange("RECEXCH_KVAL"),
			"recexch_halving":    exchange("RECEXCH_KVAL"),
		},
		collectives.Allreduce: {
			"recursive_doubling": plain, "nb": plain,
			"smp":                        {guards: []guard{nested, commutative}},
			"reduce_scatter_allgather":   {strict: true, guards: []guard{builtIn, enough}},
			"ring":                       {strict: true, guards: []guard{builtIn}},
			"recursive_multiplying":      {strict: true, guards: []guard{builtIn}, radix: "RECURSIVE_MULTIPLYING_KVAL"},
			"recexch":                    exchange("RECEXCH_KVAL", builtIn),
			"k_reduce_scatter_allgather": exchange("RECEXCH_KVAL", builtIn),
			"tree": {strict: true, guards: []guard{builtIn}, radix: "TREE_KVAL",
				parameters: "tree_type=kary chunk_size=0 buffer_per_child=0" + topology},
		},
		collectives.Alltoall: {
			"brucks": plain, "pairwise": plain, "scattered": plain, "nb": plain,
			"k_brucks": {strict: true, radix: "BRUCKS_KVAL"},
		},
		collectives.Barrier: {
			"dissemination": plain, "nb": plain,
			"smp":             {guards: []guard{nested}},
			"k_dissemination": {strict: true, radix: "DISSEM_KVAL"},
			"recexch":         exchange("RECEXCH_KVAL"),
		},
		collectives.Bcast: {
			"binomial": plain, "scatter_recursive_doubling_allgather": plain, "scatter_ring_allgather": plain, "nb": plain,
			"smp":  {guards: []guard{nested}},
			"tree": {strict: true, radix: "TREE_KVAL", parameters: "tree_type=kary is_non_blocking=1" + topology},
			"pipelined_tree": {radix: "TREE_KVAL", segment: "TREE_PIPELINE_CHUNK_SIZE",
				parameters: "tree_type=kary is_non_blocking=1 recv_pre_posted=0"},
		},
		collectives.Gather:  {"binomial": plain, "nb": plain},
		collectives.Scatter: {"binomial": plain, "nb": plain},
		collectives.Reduce: {
			"binomial": plain, "nb": plain,
			"smp":                   {guards: []guard{nested, commutative}},
			"reduce_scatter_gather": {strict: true, guards: []guard{builtIn, enough}},
		},
		collectives.ReduceScatter: {
			"recursive_doubling": plain, "nb": plain,
			"noncommutative":    {guards: []guard{powerOfTwo, regular}},
			"pairwise":          {strict: true, guards: []guard{commutative}},
			"recursive_halving": {strict: true, guards: []guard{commutative}},
		},
		// A variable forces these, and the library then checks their conditions itself.
		collectives.Allgatherv:         {"brucks": plain, "ring": {}},
		collectives.Iallgather:         {"sched_brucks": plain, "sched_ring": plain},
		collectives.Iallreduce:         {"sched_recursive_doubling": plain, "sched_reduce_scatter_allgather": {strict: true, guards: []guard{enough}}},
		collectives.Ialltoall:          {"sched_brucks": plain, "sched_pairwise": plain, "sched_permuted_sendrecv": plain},
		collectives.Ibcast:             {"sched_binomial": plain, "sched_scatter_ring_allgather": plain},
		collectives.ReduceScatterBlock: {"pairwise": plain, "recursive_halving": plain},
		collectives.Scan:               {"recursive_doubling": plain},
	}
)

// These run only on calls in place, and on GPU buffers.
var notRaced = []string{"pairwise_sendrecv_replace", "ccl"}

var radices, segmentSizes = []int{2, 4, 8}, []int{8 << 10, 64 << 10}

// algorithmOf gives one that the table lacks every guard that its collective can have.
func algorithmOf(op collectives.Op, name string) algorithm {
	known, ok := algorithms[op][name]
	switch {
	case ok:
	case op == collectives.ReduceScatter:
		known.guards = []guard{commutative, regular}
	case op.Reduces():
		known.guards = []guard{builtIn, enough}
	}
	return known
}

func (l Library) Offers(op collectives.Op, layout tuning.Layout) (offers []collectives.Offer) {
	for _, listed := range l.description.Algorithms {
		a := algorithmOf(op, listed.Name)
		if listed.Op != op || slices.Contains(notRaced, listed.Name) || slices.Contains(a.guards, nested) && !layout.IsNested() {
			continue
		}
		widths, segments := []int{0}, []int{0}
		if a.radix != "" {
			widths = slices.DeleteFunc(slices.Clone(radices), func(radix int) bool { return radix > layout.Ranks })
		}
		// With a radix of 1 a tree is a chain, in which each link carries the data once.
		if a.segment != "" {
			widths, segments = append([]int{1}, widths...), segmentSizes
		}
		for _, radix := range widths {
			for _, segment := range segments {
				if offer, runs := l.Vet(op, collectives.Candidate{Algorithm: listed.Name, SegmentBytes: segment, Fanout: radix}, layout.Ranks); runs {
					offers = append(offers, offer)
				}
			}
		}
	}
	return offers
}

func (l Library) Vet(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	offer, runs := l.VetCall(op, c, ranks)
	// MVAPICH's aborts now and then if another thread is in the library. A file could test
	// for threads, but ranks that differ in those would then disagree on the algorithm.
	if l.description.Family == Families[1] && op == collectives.Alltoall && c.Algorithm == "scattered" {
		offer.Safety = collectives.Fast
	}
	return offer, runs
}

// Forced by its variable, an algorithm leaves the calls that it cannot run to the default.
func (Library) VetCall(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	a := algorithmOf(op, c.Algorithm)
	offer := collectives.Offer{Candidate: c, Safety: collectives.SafetyOf(op, a.strict), ByTotal: countsTotal(op)}
	if slices.Contains(a.guards, enough) {
		offer.MinBytes = ranks * bench.WordBytes
	} else if c.SegmentBytes > 0 {
		offer.MinBytes = c.SegmentBytes + bench.WordBytes
	}
	// The size tests of these two count elements, on which ranks need not agree.
	if op == collectives.Gather || op == collectives.Scatter || op.IsMore() {
		offer.Span = collectives.Whole
	}
	_, isKnown := algorithms[op][c.Algorithm]
	return offer, (isKnown || !op.IsMore()) && (!slices.Contains(a.guards, powerOfTwo) || ranks&(ranks-1) == 0)
}

func (Library) Racing(d tuning.Deployment) tuning.Deployment { return d }

func (Library) Forward([]string) tuning.Deployment {
	return tuning.Deployment{Groups: []tuning.Group{{Name: tuning.RulesGroup, Premises: rulesPremises}}}
}

func (l Library) Variant(op collectives.Op, c collectives.Candidate, layout tuning.Layout) string {
	if offer, _ := l.Vet(op, c, layout.Ranks); offer.Span != collectives.Confined {
		return ""
	}
	return l.Switch(op, c, layout)
}

// Left on, the device layer would take the call over from the fifth on.
func (l Library) Switch(op collectives.Op, c collectives.Candidate, _ tuning.Layout) string {
	a, name := algorithmOf(op, c.Algorithm), strings.ToUpper(string(op))+"_"
	writes := []string{variable(name+"INTRA_ALGORITHM", l.description.AlgorithmID(op, c.Algorithm)).String(), variable(name+"DEVICE_COLLECTIVE", 0).String()}
	if a.radix != "" {
		writes = append(writes, variable(name+a.radix, c.Fanout).String())
	}
	if a.segment != "" {
		writes = append(writes, variable(name+a.segment, c.SegmentBytes).String())
	}
	return strings.Join(writes, ",")
}

// The device layer builds an allreduce across
// nodes from a reduce and a bcast within each.
func (Library) Touched(rule collectives.Rule) []collectives.Op {
	if rule.Op == collectives.Reduce || rule.Op == collectives.Bcast {
		return []collectives.Op{collectives.Allreduce}
	}
	return nil
}

func (l Library) Mishandles(check bench.Trial, ranks int) bool {
	switch {
	case check.Op != collectives.Reduce || check.Quirks&bench.Noncommutative != 0:
		return MishandlesReduceScatter(check, ranks)
	case l.description.Family == Families[0] && strings.HasPrefix(l.description.Version, "4.0"):
		// Its device layer reads from MPI_IN_PLACE itself, unless the root is rank 0.
		return check.Quirks&bench.InPlace != 0 && check.Bytes > 2048
	}
	// The shared-memory reduction frees a buffer at the address of its first element.
	return check.Quirks&bench.LeadingGap != 0
}

// MishandlesReduceScatter knows a fault that all libraries derived from MPICH share:
// the algorithm for non-commutative ops takes a datatype to have no gaps.
func MishandlesReduceScatter(check bench.Trial, ranks int) bool {
	const quirks = bench.Noncommutative | bench.Gaps
	return (check.Op == collectives.ReduceScatter || check.Op == bench.ReduceScatterBlock) && check.Quirks&quirks == quirks && ranks&(ranks-1) == 0
}

func (Library) Safest(op collectives.Op) collectives.Safety { return collectives.SafetyOf(op, true) }
