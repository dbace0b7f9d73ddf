package openmpi

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// Segments go from a few packets to a few eager messages. Only chains read the
// fan-out; with a fan-out of 1 a chain is the pipeline.
var (
	segmentSizes = []int{8 << 10, 32 << 10, 128 << 10}
	fanouts      = []int{2, 4}
	// requestLimits are how many peers alltoall's linear_sync may have in flight.
	requestLimits = []int{2, 8, 32}
)

// needsRadix are 6.0's algorithms that take a radix, which is not raced.
var needsRadix = map[collectives.Op]string{collectives.Allgather: "bruck-k-fanout", collectives.Reduce: "knomial"}

// limitsRequests reports whether a candidate's fan-out is its max_requests.
func limitsRequests(op collectives.Op, c collectives.Candidate) bool {
	return op == collectives.Alltoall && c.Algorithm == "linear_sync" && c.Fanout > 0
}

// strict lists the algorithms that keep every call right, when not segmented.
//
// Allgather, alltoall, gather and scatter have none. To look up a rule for them
// the library reads the send arguments even where the standard says that they
// are ignored: ranks then disagree on the algorithm, and a 0 in place of the
// datatype is a crash under any rule at all.
var strict = map[collectives.Op][]string{
	collectives.Allreduce:     {"basic_linear", "nonoverlapping", "recursive_doubling", "rabenseifner"},
	collectives.Barrier:       {"linear", "double_ring", "recursive_doubling", "bruck", "two_proc", "tree"},
	collectives.Bcast:         {"basic_linear", "chain", "pipeline", "binary_tree", "binomial", "knomial"},
	collectives.Reduce:        {"linear", "in-order_binary", "rabenseifner"},
	collectives.ReduceScatter: {"non-overlapping"},

	collectives.Allgatherv:         {"bruck", "ring", "neighbor"},
	collectives.Alltoallv:          {"basic_linear", "pairwise"},
	collectives.Iallgather:         {"linear"},
	collectives.Iallreduce:         {"binomial", "recursive_doubling"},
	collectives.Ibcast:             {"linear", "binomial", "knomial"},
	collectives.ReduceScatterBlock: {"basic_linear", "recursive_doubling"},
	collectives.Scan:               {"linear", "recursive_doubling"},
}

// segmented lists the algorithms that read the segment size.
var segmented = map[collectives.Op][]string{
	collectives.Allreduce: {"segmented_ring"},
	collectives.Bcast:     {"chain", "pipeline", "split_binary_tree", "binary_tree", "binomial", "knomial"},
	collectives.Gather:    {"linear_sync"},
	collectives.Reduce:    {"chain", "pipeline", "binary", "binomial", "in-order_binary"},
}

func (l Library) Offers(op collectives.Op, layout tuning.Layout) []collectives.Offer {
	var offers []collectives.Offer
	ranks := layout.Ranks
	for _, candidate := range l.hanCandidates(op, layout) {
		offer, _ := l.Vet(op, candidate, ranks)
		offers = append(offers, offer)
	}
	for _, algorithm := range l.description.Algorithms {
		if algorithm.Op != op || needsRadix[op] == algorithm.Name {
			continue
		}
		for _, candidate := range variants(op, algorithm.Name, ranks) {
			if offer, runs := l.Vet(op, candidate, ranks); runs {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

func (l Library) Vet(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool) {
	if isUCCs(candidate) {
		return uccOffer(op, candidate), true
	}
	offer := collectives.Offer{Candidate: candidate, Safety: safety(op, candidate), MinBytes: minBytes(op, candidate, ranks), ByTotal: countsTotal(op)}
	if isGlobal(candidate) || op.IsMore() {
		offer.Span, offer.MinBytes = collectives.Whole, 0
	}
	isReadable := !limitsRequests(op, candidate) || l.readsMaxRequests()
	return offer, isReadable && runsOn(op, candidate.Algorithm, ranks) && (!op.IsMore() || mayBeForced(op, candidate))
}

func (Library) Safest(op collectives.Op) collectives.Safety {
	return collectives.SafetyOf(op, strict[op] != nil)
}

func variants(op collectives.Op, algorithm string, ranks int) []collectives.Candidate {
	segments, widths := []int{0}, []int{0}
	if slices.Contains(segmented[op], algorithm) {
		segments = append(segments, segmentSizes...)
	}
	if algorithm == "segmented_ring" {
		segments = segmentSizes // without a segment it is the ring
	}
	if algorithm == "chain" && !op.IsMore() {
		widths = nil
		for _, fanout := range fanouts {
			widths = append(widths, min(fanout, ranks-1))
		}
	}
	if op == collectives.Alltoall && algorithm == "linear_sync" {
		widths = append(widths, slices.DeleteFunc(slices.Clone(requestLimits), func(limit int) bool { return limit >= ranks-1 })...)
	}
	var candidates []collectives.Candidate
	for _, fanout := range slices.Compact(widths) {
		for _, segment := range segments {
			candidates = append(candidates, collectives.Candidate{Algorithm: algorithm, SegmentBytes: segment, Fanout: fanout})
		}
	}
	return candidates
}

func safety(op collectives.Op, candidate collectives.Candidate) collectives.Safety {
	// UCC and hcoll leave what they cannot do, such as derived datatypes, to the others anyway.
	allowed := slices.Contains(strict[op], candidate.Algorithm) || strings.HasPrefix(candidate.Algorithm, without)
	return collectives.SafetyOf(op, allowed && candidate.SegmentBytes == 0)
}

// runsOn reports whether an algorithm runs on a rank count. Where it does not,
// the library fails the call or silently runs another.
func runsOn(op collectives.Op, algorithm string, ranks int) bool {
	switch {
	case algorithm == "two_proc":
		return ranks == 2
	case op == collectives.Allgather && algorithm == "recursive_doubling":
		return ranks&(ranks-1) == 0
	case algorithm == "neighbor":
		return ranks%2 == 0
	}
	return true
}

// minBytes returns the size from which a candidate runs as itself, for
// elements of 8 bytes. Below it there is too little to split.
func minBytes(op collectives.Op, c collectives.Candidate, ranks int) int {
	switch {
	case c.Algorithm == "segmented_ring":
		return max(c.SegmentBytes, bench.WordBytes) * ranks
	case c.Algorithm == "split_binary_tree":
		return 2 * max(c.SegmentBytes, bench.WordBytes)
	case c.SegmentBytes > 0:
		return c.SegmentBytes + bench.WordBytes
	case op == collectives.Allreduce && c.Algorithm == "ring",
		slices.Contains([]string{"rabenseifner", "scatter_allgather", "scatter_allgather_ring"}, c.Algorithm):
		return ranks * bench.WordBytes
	}
	return 0
}

func (Library) Racing(d tuning.Deployment) tuning.Deployment {
	d.Groups = append(d.Groups, tuning.Group{Variables: []tuning.Variable{variable("coll_tuned_use_dynamic_rules", "1")}})
	return d
}

func (l Library) Variant(op collectives.Op, c collectives.Candidate, layout tuning.Layout) string {
	switch {
	case isGlobal(c), isUCCs(c), op.IsMore():
		return ""
	case c.Algorithm == hanSimple:
		return fmt.Sprintf("coll_han_use_%s_algorithm=%d", op, hanSimpleID)
	}
	name := "coll_tuned_" + string(op) + "_algorithm"
	variant := fmt.Sprintf("%s=%d", name, l.description.AlgorithmID(op, c.Algorithm))
	if l.hanRuns(op, layout) {
		variant += fmt.Sprintf(",%s=%d", hanModule(op), tunedModuleID)
	}
	if op != collectives.Barrier {
		variant += fmt.Sprintf(",%s_segmentsize=%d", name, c.SegmentBytes)
	}
	if limitsRequests(op, c) {
		variant += fmt.Sprintf(",%s_max_requests=%d", name, c.Fanout)
	} else if c.Fanout > 0 {
		variant += fmt.Sprintf(",%s_chain_fanout=%d", name, c.Fanout)
	}
	return variant
}

// A nonblocking alltoall reads its send type even in place.
func (Library) Mishandles(check bench.Trial, _ int) bool {
	return check.Op == collectives.Ialltoall && check.Quirks&bench.NullHandles != 0
}
