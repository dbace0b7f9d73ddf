package chooser

import (
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A composition runs a collective as others, or as point-to-point messages.
type composition struct {
	name string
	ops  []collectives.Op
	// segments are the most bytes in a message, or 0 for no limit.
	segments []int
}

// byNodes works within nodes, and then between their leaders.
const byNodes = "as_nodes"

// belowEager is under the eager limit of TCP, and 0 suits links whose handshakes cost little.
var belowEager = []int{32 << 10, 0}

// compositions have a twin row for each collective in src/compositions.c.
var compositions = []composition{
	{"as_ring", []collectives.Op{collectives.Allgather, collectives.Allgatherv, collectives.Allreduce, collectives.ReduceScatter, collectives.ReduceScatterBlock}, belowEager},
	{"as_chain", []collectives.Op{collectives.Bcast, collectives.Reduce, collectives.Scan}, []int{2 << 10, 8 << 10, 32 << 10, 128 << 10}},
	{"as_pairwise", []collectives.Op{collectives.Allgather, collectives.Allgatherv, collectives.Alltoall, collectives.Alltoallv}, belowEager},
	{byNodes, []collectives.Op{collectives.Allgather, collectives.Allreduce, collectives.Bcast, collectives.Reduce}, []int{0, 8 << 10}},
	{byNodes, []collectives.Op{collectives.Barrier}, nil},
	{"as_allreduce", []collectives.Op{collectives.Barrier, collectives.Reduce, collectives.ReduceScatter, collectives.ReduceScatterBlock}, nil},
	{"as_gather_bcast", []collectives.Op{collectives.Allgather, collectives.Allgatherv}, nil},
	{"as_gatherv", []collectives.Op{collectives.Gather}, nil},
	{"as_reduce_bcast", []collectives.Op{collectives.Allreduce}, nil},
	{"as_reduce_scatter", []collectives.Op{collectives.ReduceScatterBlock}, nil},
	{"as_reduce_scatter_allgather", []collectives.Op{collectives.Allreduce}, nil},
	{"as_reduce_scatter_gather", []collectives.Op{collectives.Reduce}, nil},
	{"as_scatter_allgather", []collectives.Op{collectives.Bcast}, nil},
	{"as_scatterv", []collectives.Op{collectives.Scatter}, nil},
}

func compositionOf(op collectives.Op, c collectives.Candidate) (composition, bool) {
	if i := slices.IndexFunc(compositions, func(k composition) bool { return k.name == c.Algorithm && slices.Contains(k.ops, op) }); i >= 0 {
		return compositions[i], true
	}
	return composition{}, false
}

// composed returns a collective's compositions on a layout.
func composed(op collectives.Op, layout tuning.Layout) (candidates []collectives.Candidate) {
	for _, k := range compositions {
		if !slices.Contains(k.ops, op) || k.name == byNodes && !layout.IsNested() {
			continue
		} else if k.segments == nil {
			candidates = append(candidates, collectives.Candidate{Algorithm: k.name})
		}
		for _, segment := range k.segments {
			candidates = append(candidates, collectives.Candidate{Algorithm: k.name, SegmentBytes: segment})
		}
	}
	return candidates
}

// offer starts a candidate where it begins to differ from that with the segment before.
func (k composition) offer(op collectives.Op, c collectives.Candidate) collectives.Offer {
	offer := collectives.Offer{Candidate: c, Safety: collectives.SafetyOf(op, true)}
	if i := slices.Index(k.segments, c.SegmentBytes); i > 0 && k.segments[i-1] > 0 {
		offer.MinBytes = k.segments[i-1] + bench.WordBytes
	}
	return offer
}
