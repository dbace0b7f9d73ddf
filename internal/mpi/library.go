// Package mpi is what the rest of the program knows of an MPI library. What
// one library does differently stays in its subpackage.
package mpi

import (
	"context"
	"slices"
	"strconv"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Description is what discovery learned about an installed library. It is
// stored, so that a Library can be had again without running any MPI program.
type Description struct {
	Identity
	Algorithms []Algorithm `json:"algorithms"`
	// Parameters are the values in force of those that tuning depends on.
	Parameters []tuning.Variable `json:"parameters"`
}

// Parameter returns the value in force of a parameter, or "".
func (d Description) Parameter(name string) string {
	if i := slices.IndexFunc(d.Parameters, func(p tuning.Variable) bool { return p.Name == name }); i >= 0 {
		return d.Parameters[i].Value
	}
	return ""
}

// Number is Parameter as a number, or 0.
func (d Description) Number(name string) int {
	value, _ := strconv.Atoi(d.Parameter(name))
	return value
}

// AlgorithmID returns the library's number for an algorithm, or 0, which stands
// for its own choice.
func (d Description) AlgorithmID(op collectives.Op, name string) int {
	if i := slices.IndexFunc(d.Algorithms, func(a Algorithm) bool { return a.Op == op && a.Name == name }); i >= 0 {
		return d.Algorithms[i].ID
	}
	return 0
}

// An Algorithm is one that a library lists.
type Algorithm struct {
	Op   collectives.Op `json:"collective"`
	Name string         `json:"name"`
	ID   int            `json:"id"`
}

// A Placement is where one launch's ranks go.
type Placement struct {
	// Hosts have exactly as many slots as they get ranks.
	Hosts []cluster.Host
	// Unbound ranks may use every core of their host.
	Unbound        bool
	Oversubscribed bool
}

// Layout returns the layout of the ranks.
func (p Placement) Layout() (layout tuning.Layout) {
	for _, host := range p.Hosts {
		layout.Ranks, layout.PPN = layout.Ranks+host.Slots, max(layout.PPN, host.Slots)
	}
	return layout
}

// A Library is one installed MPI stack. Only Compiler starts a program.
type Library interface {
	Describe() Description

	// Compiler returns the way to build against the library, or an error if the
	// tools' mpicc belongs to another.
	Compiler(context.Context, Tools) (bench.Compiler, error)
	// Command returns the launcher and its arguments, up to the program. It
	// may write files into folder.
	Command(placement Placement, folder string) ([]string, error)

	// These five are those of tuner.Library.
	Limits(protocols.Transport) []protocols.Limit
	Offers(collectives.Op, tuning.Layout) []collectives.Offer
	Obstacle(op collectives.Op, refused bool, messages string) (string, []collectives.Offer)
	Touched(collectives.Rule) []collectives.Op
	Mishandles(check bench.Trial, ranks int) bool
	// Vet says what a candidate needs, and whether it runs as itself on a rank count.
	Vet(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)
	// Racing returns the variables that let a launch switch candidates.
	Racing() []tuning.Variable
	// Variant returns the MPI_T writes that force a confined candidate in such a
	// launch, and "" for any other.
	Variant(collectives.Op, collectives.Candidate, tuning.Layout) string
	// Deploy returns the variables and files for some choices. Communicators
	// of a size that no block names keep the default, under confined candidates.
	Deploy(settings []protocols.Setting, blocks []tuning.Block) tuning.Deployment

	// Canary returns a deployment under which the calls that the block's rules
	// cover are refused if, and only if, deployed rules would reach them. It is
	// empty where nothing can come between rules and calls.
	Canary(tuning.Block) tuning.Deployment
	// CheckRules says where the library would not read a rules file as its
	// writer meant, and where the rules are unsafe.
	CheckRules(text string) []Finding

	// UserSettings returns the library's settings that a user has made, as the
	// variables they amount to, given an environment and a launcher's arguments.
	UserSettings(env, args []string) []tuning.Variable
	// Options returns the launcher's options for a layout, where it is known, and for
	// variables that all ranks are to have. Ranks without a count per node are not bound.
	Options(tuning.Layout, []tuning.Variable) []string
	// Hosts returns those that a launcher's arguments name, or nil.
	Hosts(args []string) []cluster.Host
	// Place returns the arguments for one program with their mapping replaced by a
	// file's, and the file's text. With bind it holds ranks to their cores, if it can.
	Place(args []string, slots []cluster.Slot, bind bool, path string) (placed []string, file string)
	// Resize returns a launcher's options with their counts, mapping and binding replaced
	// by those of a layout whose ranks have a core for each of some threads.
	Resize(options []string, layout tuning.Layout, threads int) []string
	// Program returns a launcher's arguments from the program on.
	Program(args []string) []string
	// Layout returns what a launcher's arguments say of the layout. Hosts are
	// those of the job, used when the arguments name none; nil if unknown.
	Layout(args []string, hosts []cluster.Host) tuning.Layout
}
