// Package collectives names MPI's collective operations, the ways to run them,
// and the rules that choose among those ways.
//
// A size is always bytes per rank: per peer for alltoall, the block that each
// rank ends up with for reduce_scatter, and the mean block where blocks differ.
// Libraries count otherwise, and only the code that writes a library's files converts.
package collectives

import (
	"fmt"
	"slices"
)

// An Op is an operation that can be timed.
type Op string

// The collectives that a sweep tunes unless it is told otherwise.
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

// The collectives that it tunes when they are named.
const (
	Allgatherv         Op = "allgatherv"
	Alltoallv          Op = "alltoallv"
	Iallgather         Op = "iallgather"
	Iallreduce         Op = "iallreduce"
	Ialltoall          Op = "ialltoall"
	Ibcast             Op = "ibcast"
	ReduceScatterBlock Op = "reduce_scatter_block"
	Scan               Op = "scan"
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
	// Nonblocking says that a call returns at once, with a request to wait for.
	Nonblocking bool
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

// moreDescriptors are those of the collectives that are tuned only when they are named.
var moreDescriptors = []Descriptor{
	{Op: Allgatherv, Pattern: AllToAll, Sent: OneBlock, Received: BlockPerRank, Uneven: true},
	{Op: Alltoallv, Pattern: AllToAll, Sent: BlockPerRank, Received: BlockPerRank, Uneven: true},
	{Op: Iallgather, Pattern: AllToAll, Sent: OneBlock, Received: BlockPerRank, Nonblocking: true},
	{Op: Iallreduce, Pattern: AllToAll, Sent: OneBlock, Received: OneBlock, Reduces: true, Nonblocking: true},
	{Op: Ialltoall, Pattern: AllToAll, Sent: BlockPerRank, Received: BlockPerRank, Nonblocking: true},
	{Op: Ibcast, Pattern: OneToAll, Sent: OneBlock, Nonblocking: true},
	{Op: ReduceScatterBlock, Pattern: AllToAll, Sent: BlockPerRank, Received: OneBlock, Reduces: true},
	{Op: Scan, Pattern: AllToAll, Sent: OneBlock, Received: OneBlock, Reduces: true},
}

var everyDescriptor = slices.Concat(descriptors, moreDescriptors)

// Describe returns a collective's descriptor. Any other operation sends and receives one block.
func (op Op) Describe() Descriptor {
	for i := range everyDescriptor {
		if everyDescriptor[i].Op == op {
			return everyDescriptor[i]
		}
	}
	return Descriptor{Op: op, Sent: OneBlock, Received: OneBlock}
}

// IsWide reports whether a buffer holds a block for each rank.
func (d Descriptor) IsWide() bool { return d.Sent == BlockPerRank || d.Received == BlockPerRank }

// Blocks returns how many blocks the two buffers hold together.
func (d Descriptor) Blocks(ranks int) int {
	of := map[Extent]int{OneBlock: 1, BlockPerRank: ranks}
	return of[d.Sent] + of[d.Received]
}

// Messages returns the range of sizes that the algorithms of a call send. They split
// a lone block among the ranks, and bundle the blocks of up to half of the ranks.
func (d Descriptor) Messages(bytes, ranks int) (smallest, largest int) {
	switch {
	case d.IsWide():
		return bytes, bytes * max(ranks/2, 1)
	case d.Pattern == "":
		return bytes, bytes
	}
	return bytes / ranks, bytes
}

// All returns the collectives that rules files cover, in alphabetical order.
func All() []Op { return opsOf(descriptors) }

// Every returns All, and then the further collectives that can be tuned.
func Every() []Op { return opsOf(everyDescriptor) }

func opsOf(descriptors []Descriptor) (ops []Op) {
	for _, d := range descriptors {
		ops = append(ops, d.Op)
	}
	return ops
}

// IsMore reports whether the operation is one of the further collectives. A library takes
// one algorithm for all sizes of each, unless its calls are chosen one by one.
func (op Op) IsMore() bool {
	return slices.ContainsFunc(moreDescriptors, func(d Descriptor) bool { return d.Op == op })
}

// ParseOp returns the collective with the given name.
func ParseOp(name string) (Op, error) {
	if !slices.Contains(Every(), Op(name)) {
		return "", fmt.Errorf("unknown collective %q: choose from %v", name, Every())
	}
	return Op(name), nil
}

// Reduces reports whether the operation combines values.
func (op Op) Reduces() bool { return op.Describe().Reduces }

// HasSize reports whether the operation carries data.
func (op Op) HasSize() bool { return op.Describe().Sent != NoBlock }
