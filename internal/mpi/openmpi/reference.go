package openmpi

import (
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
)

// A ruleKind is how a rules file speaks of one collective.
type ruleKind struct {
	op collectives.Op
	// total says that a row's size is the total over all ranks.
	total bool
	// algorithms are Open MPI 5.0's, numbered from 1. In 4.1 sparbit is missing.
	algorithms string
}

// ruleKinds are in the order of their numbers. Those without algorithms take no rules.
var ruleKinds = []ruleKind{
	{collectives.Allgather, true, "linear bruck recursive_doubling ring neighbor two_proc sparbit"},
	{"allgatherv", false, "default bruck ring neighbor two_proc sparbit"},
	{collectives.Allreduce, false, "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner"},
	{collectives.Alltoall, true, "linear pairwise modified_bruck linear_sync two_proc"},
	{"alltoallv", false, "basic_linear pairwise"},
	{"alltoallw", false, ""},
	{collectives.Barrier, false, "linear double_ring recursive_doubling bruck two_proc tree"},
	{collectives.Bcast, false, "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial scatter_allgather scatter_allgather_ring"},
	{"exscan", true, "linear recursive_doubling"},
	{collectives.Gather, true, "basic_linear binomial linear_sync"},
	{"gatherv", false, ""},
	{collectives.Reduce, false, "linear chain pipeline binary binomial in-order_binary rabenseifner"},
	{collectives.ReduceScatter, true, "non-overlapping recursive_halving ring butterfly"},
	{"reduce_scatter_block", true, "basic_linear recursive_doubling recursive_halving butterfly"},
	{"scan", true, "linear recursive_doubling"},
	{collectives.Scatter, true, "basic_linear binomial linear_nb"},
	{"scatterv", false, ""},
}

// ruleID returns the number of a collective in a rules file.
func ruleID(op collectives.Op) int {
	return slices.IndexFunc(ruleKinds, func(kind ruleKind) bool { return kind.op == op })
}

// countsTotal reports whether coll/tuned's rules for a collective take the total over all ranks.
func countsTotal(op collectives.Op) bool {
	id := ruleID(op)
	return id >= 0 && ruleKinds[id].total
}

// Reference returns an Open MPI of no particular version that is not installed,
// for making sense of files that came from elsewhere.
func Reference() Library {
	description := mpi.Description{Identity: mpi.Identity{ID: "imported-" + Family, Family: Family}}
	for _, kind := range ruleKinds {
		for i, name := range strings.Fields(kind.algorithms) {
			description.Algorithms = append(description.Algorithms, mpi.Algorithm{Op: kind.op, Name: name, ID: i + 1})
		}
	}
	return New(description)
}

// AlgorithmName returns the name of an algorithm's number, or "" if it has none.
func (l Library) AlgorithmName(op collectives.Op, id int) string {
	algorithms := l.description.Algorithms
	if i := slices.IndexFunc(algorithms, func(a mpi.Algorithm) bool { return a.Op == op && a.ID == id }); i >= 0 {
		return algorithms[i].Name
	}
	return ""
}
