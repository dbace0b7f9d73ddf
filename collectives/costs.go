package collectives

import (
	"cmp"
	"math"
)

// A Network prices messages in microseconds. Hockney, LogP and LogGP are each
// a Network, so one formula gives an algorithm's cost under all three.
type Network interface {
	// Send is the time from starting to send a message to having received it.
	Send(bytes float64) float64
	// Gap is the time between messages that leave, or reach, one rank in a row.
	Gap(bytes float64) float64
	// Reduce is the time to combine two buffers.
	Reduce(bytes float64) float64
}

// Cost predicts the microseconds that a candidate takes, by its name in any
// library. It reports false for an algorithm that has no formula.
func Cost(network Network, op Op, candidate Candidate, ranks, bytes int) (float64, bool) {
	formula, known := formulas[op][cmp.Or(synonyms[candidate.Algorithm], candidate.Algorithm)]
	if !known || ranks < 2 {
		return 0, false
	}
	c := call{Network: network, p: float64(ranks), m: float64(bytes), segments: 1, fanout: float64(max(candidate.Fanout, 1))}
	if candidate.SegmentBytes > 0 {
		c.segments = max(1, math.Ceil(c.m/float64(candidate.SegmentBytes)))
	}
	return formula(c), true
}

// synonyms give Open MPI's name for what MPICH, Intel MPI or the chooser calls otherwise.
var synonyms = map[string]string{
	"scatter_recursive_doubling_allgather": "scatter_allgather",
	"scatter_ring_allgather":               "scatter_allgather_ring",
	"reduce_scatter_allgather":             "rabenseifner",
	"reduce_scatter_gather":                "rabenseifner",
	"scattered":                            "linear",
	"dissemination":                        "bruck",
	"osu_knomial":                          "knomial",
	"osu_direct":                           "basic_linear",
	"recexch_doubling":                     "k_brucks",
	"recexch_halving":                      "k_brucks",
	"recursive_multiplying":                "recexch",
	"pipelined_tree":                       "tree",
	"as_chain":                             "pipeline",
	"as_gather_bcast":                      "linear",
	"as_pairwise":                          "pairwise",
	"as_reduce_bcast":                      "nonoverlapping",
	"as_reduce_scatter_allgather":          "rabenseifner",
	"as_reduce_scatter_gather":             "rabenseifner",
	"as_ring":                              "ring",
	"as_scatter_allgather":                 "scatter_allgather",
}

// formulas follow how Open MPI really sends, where that differs from the
// textbook. Above all a parent feeds its children at once, so that each of them
// waits for all of its siblings' data. The terms are in terms.go.
var formulas = map[Op]map[string]func(call) float64{
	Allgather: {
		"linear":             func(c call) float64 { return c.binomialBlocks() + c.sized(c.p*c.m).linear() },
		"bruck":              call.doubling,
		"recursive_doubling": call.doubling,
		"brucks":             call.doubling,
		"k_brucks":           func(c call) float64 { return c.radixSteps()*c.Send(0) + (c.p-1)*c.Gap(c.m) },
		"sparbit":            call.sparbit,
		"ring":               call.ring,
		"neighbor":           func(c call) float64 { return c.Send(c.m) + (c.p/2-1)*c.Send(2*c.m) },
		"two_proc":           func(c call) float64 { return c.Send(c.m) },
	},
	Allreduce: {
		"basic_linear":       func(c call) float64 { return c.reducing().linear() + c.linear() },
		"nonoverlapping":     func(c call) float64 { return c.reducing().knomial(2) + c.knomial(2) },
		"recursive_doubling": func(c call) float64 { return c.wholeSteps()*c.reducing().hop(c.m) + c.folding(c.m, c.m) },
		"ring":               func(c call) float64 { return c.blocks().reducing().ring() + c.blocks().ring() },
		"recexch":            func(c call) float64 { return c.radixSteps() * c.among(c.radix()).reducing().linear() },
		"tree":               func(c call) float64 { return c.reducing().kary() + c.kary() },
		"segmented_ring": func(c call) float64 {
			return c.phases()*c.blocks().sized(c.m/c.p/c.phases()).reducing().ring() + c.blocks().ring()
		},
		"rabenseifner": func(c call) float64 { return c.reducing().halving() + c.halving() + c.folding(c.m, c.m) },
	},
	Alltoall: {
		"linear":         call.linear,
		"linear_sync":    call.linear,
		"pairwise":       call.ring,
		"modified_bruck": call.bruckAlltoall,
		"brucks":         call.bruckAlltoall,
		"k_brucks":       func(c call) float64 { return c.radixSteps() * c.sized(c.p*c.m/c.radix()).among(c.radix()).linear() },
		"two_proc":       func(c call) float64 { return c.Send(c.m) },
	},
	Barrier: {
		"linear":             func(c call) float64 { return 2 * c.sized(0).linear() },
		"double_ring":        func(c call) float64 { return 2 * c.p * c.Send(0) },
		"recursive_doubling": func(c call) float64 { return c.wholeSteps()*c.Send(0) + c.folding(0, 0) },
		"bruck":              func(c call) float64 { return c.steps() * c.Send(0) },
		"k_dissemination":    call.radixBarrier,
		"recexch":            call.radixBarrier,
		"tree":               func(c call) float64 { return 2 * c.steps() * c.Send(0) },
		"two_proc":           func(c call) float64 { return c.Send(0) },
	},
	Bcast: {
		"basic_linear":           call.linear,
		"chain":                  func(c call) float64 { return c.chains(c.fanout) },
		"pipeline":               func(c call) float64 { return c.chains(1) },
		"split_binary_tree":      func(c call) float64 { return c.halved().binary() + c.Send(c.m/2) },
		"binary_tree":            call.binary,
		"tree":                   call.kary,
		"binomial":               func(c call) float64 { return c.knomial(2) },
		"knomial":                func(c call) float64 { return c.knomial(4) },
		"scatter_allgather":      func(c call) float64 { return c.blocks().binomialBlocks() + c.blocks().doubling() },
		"scatter_allgather_ring": func(c call) float64 { return c.blocks().binomialBlocks() + c.blocks().ring() },
	},
	Gather: {
		"basic_linear": call.linear,
		"binomial":     call.binomialBlocks,
		"linear_sync":  func(c call) float64 { return (c.p - 1) * (c.Send(0) + c.Send(c.m)) },
	},
	Reduce: {
		"linear":          func(c call) float64 { return c.reducing().linear() },
		"chain":           func(c call) float64 { return c.reducing().chains(c.fanout) },
		"pipeline":        func(c call) float64 { return c.reducing().chains(1) },
		"binary":          func(c call) float64 { return c.reducing().binary() },
		"binomial":        call.binomialReduce,
		"in-order_binary": func(c call) float64 { return c.reducing().binary() + c.Send(c.m) },
		"rabenseifner":    func(c call) float64 { return c.reducing().halving() + c.halving() + c.folding(c.m, 0) },
	},
	ReduceScatter: {
		"non-overlapping":   func(c call) float64 { return c.total().binomialReduce() + c.linear() },
		"recursive_halving": func(c call) float64 { return c.total().reducing().halving() + c.folding(c.p*c.m, c.m) },
		"ring":              func(c call) float64 { return c.reducing().ring() },
		"pairwise":          func(c call) float64 { return c.reducing().ring() },
		"butterfly":         func(c call) float64 { return c.total().reducing().halving() + c.Send(c.m) + c.folding(c.p*c.m, c.m) },
	},
	Scatter: {
		"basic_linear": call.linear,
		"binomial":     call.binomialBlocks,
		"linear_nb":    call.linear,
	},
}
