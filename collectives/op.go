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

// A Pattern says who sends to whom.
type Pattern string

// The patterns.
const (
	OneToAll        Pattern = "one-to-all"
	AllToOne        Pattern = "all-to-one"
	AllToAll        Pattern = "all-to-all"
	Synchronisation Pattern = "synchronisation"
)

// An Extent is how many blocks of a call's size a buffer holds.
type Extent int

// The extents.
const (
	NoBlock Extent = iota
	OneBlock
	BlockPerRank
)

// A Descriptor is all that the program knows of a collective, apart from its algorithms.
type Descriptor struct {
	Op      Op
	Pattern Pattern
	// Sent and Received are the buffers of the rank that has the largest.
	Sent, Received Extent
	// Reduces says that it combines values, so that its algorithm decides the
	// order of floating-point additions.
	Reduces bool
	// Uneven says that each rank's block may have a size of its own.
	Uneven bool
}

// descriptors have a twin row each in bench/src.
var descriptors = []Descriptor{
	{Op: Allgather, Pattern: AllToAll, Sent: OneBlock, Received: BlockPerRank},
	{Op: Allreduce, Pattern: AllToAll, Sent: OneBlock, Received: OneBlock, Reduces: true},
	{Op: Alltoall, Pattern: AllToAll, Sent: BlockPerRank, Received: BlockPerRank},
	{Op: Barrier, Pattern: Synchronisation},
	{Op: Bcast, Pattern: OneToAll, Sent: OneBlock},
	{Op: Gather, Pattern: AllToOne, Sent: OneBlock, Received: BlockPerRank},
	{Op: Reduce, Pattern: AllToOne, Sent: OneBlock, Received: OneBlock, Reduces: true},
	{Op: ReduceScatter, Pattern: AllToAll, Sent: BlockPerRank, Received: OneBlock, Reduces: true, Uneven: true},
	{Op: Scatter, Pattern: OneToAll, Sent: BlockPerRank, Received: OneBlock},
}

// Describe returns a collective's descriptor. Any other operation sends and receives one block.
func (op Op) Describe() Descriptor {
	for _, d := range descriptors {
		if d.Op == op {
			return d
		}
	}
	return Descriptor{Op: op, Sent: OneBlock, Received: OneBlock}
}

// All returns the collectives that can be tuned, in alphabetical order.
func All() (ops []Op) {
	for _, d := range descriptors {
		ops = append(ops, d.Op)
	}
	return ops
}

// ParseOp returns the collective with the given name.
func ParseOp(name string) (Op, error) {
	if !slices.Contains(All(), Op(name)) {
		return "", fmt.Errorf("unknown collective %q: choose from %v", name, All())
	}
	return Op(name), nil
}

// Reduces reports whether the operation combines values.
func (op Op) Reduces() bool { return op.Describe().Reduces }

// HasSize reports whether the operation carries data.
func (op Op) HasSize() bool { return op.Describe().Sent != NoBlock }
