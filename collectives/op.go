// Package collectives names MPI's collective operations, the ways to run them,
// and the rules that choose among those ways.
//
// A size is always bytes per rank: per peer for alltoall, and the block that
// each rank ends up with for reduce_scatter. Libraries count otherwise, and
// only the code that writes a library's files converts.
package collectives

import (
	"fmt"
	"slices"
)

// An Op is an operation that can be timed.
type Op string

// The collectives that can be tuned.
const (
	Allgather     Op = "allgather"
	Allreduce     Op = "allreduce"
	Alltoall      Op = "alltoall"
	Barrier       Op = "barrier"
	Bcast         Op = "bcast"
	Gather        Op = "gather"
	Reduce        Op = "reduce"
	ReduceScatter Op = "reduce_scatter"
	Scatter       Op = "scatter"
)

// All returns the collectives that can be tuned, in alphabetical order.
func All() []Op {
	return []Op{Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, ReduceScatter, Scatter}
}

// ParseOp returns the collective with the given name.
func ParseOp(name string) (Op, error) {
	if !slices.Contains(All(), Op(name)) {
		return "", fmt.Errorf("unknown collective %q: choose from %v", name, All())
	}
	return Op(name), nil
}

// Reduces reports whether the operation combines values, so that its
// algorithm decides the order of floating-point additions.
func (op Op) Reduces() bool {
	return op == Allreduce || op == Reduce || op == ReduceScatter
}
