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
)

// A Description is what discovery learned about an installed library. It is
// stored, so that a Library can be had again without running any MPI program.
type Description struct {
	Identity
	Algorithms []Algorithm `json:"algorithms"`
	// Parameters are the values in force of those that tuning depends on.
	Parameters []tuning.Variable `json:"parameters"`
	// Untested says that it is supported from its manual or its source alone.
	Untested bool `json:"untested,omitempty"`
}

// Parameter returns the value in force of a parameter, or "".
func (d Description) Parameter(name string) string {
	value, _ := Lookup(d.Parameters, name)
	return value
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

// An Installation is a library on disk. Only Compiler starts a program.
type Installation interface {
	Describe() Description
	// Compiler returns the way to build against the library, or an error if the
	// tools' mpicc belongs to another.
	Compiler(context.Context, Tools) (bench.Compiler, error)
}

// A Racer launches the benchmark, with candidates forced in it.
type Racer interface {
	// Command returns the launcher and its arguments, up to the program. It
	// may write files into folder.
	Command(placement cluster.Placement, folder string) ([]string, error)
	// HostKeys returns what its hostfiles can say of a host.
	HostKeys() cluster.Keys
	// Racing adds to a deployment what lets a launch switch candidates.
	Racing(tuning.Deployment) tuning.Deployment
	// Variant returns the MPI_T writes that force a confined candidate in such a
	// launch, and "" for any other.
	Variant(collectives.Op, collectives.Candidate, tuning.Layout) string
	// Canary returns a deployment under which the calls that the block's rules
	// cover are refused if, and only if, deployed rules would reach them. It is
	// empty where nothing can come between rules and calls.
	Canary(tuning.Block) tuning.Deployment
}

// A Switcher lets the chooser change an algorithm from one call to the next.
type Switcher interface {
	// VetCall is Vet for a call that the chooser has vouched for. Its operation is predefined. Unless it
	// is nonblocking, its buffers are contiguous and all ranks give the same counts and datatypes.
	// The offer's Span and ByTotal are not read.
	VetCall(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)
	// Switch returns the control variables that select a candidate which passed VetCall, as "name=value,...".
	Switch(collectives.Op, collectives.Candidate, tuning.Layout) string
	// Forward returns a rules group that takes some variables to the ranks on all hosts. Its premises
	// are the settings by which a user chooses algorithms.
	Forward(names []string) tuning.Deployment
}

// A Vetter knows what a library does with algorithms and rules.
type Vetter interface {
	// Vet says what a candidate needs, and whether it runs as itself on a rank count.
	Vet(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)
	// Safest returns the safest level at which a collective can have a rule.
	Safest(collectives.Op) collectives.Safety
	// CheckRules says where the library would not read a rules file as its
	// writer meant, and where the rules are unsafe.
	CheckRules(text string) []Finding
	// Loading returns the variables under which the library reads the rules in a file.
	Loading(path, text string) []tuning.Variable
}

// A SettingsReader reads what a user has told a library and its launcher.
type SettingsReader interface {
	Weigher
	// UserSettings returns the settings in an environment and a launcher's
	// arguments, as the variables they amount to.
	UserSettings(env, args []string) []tuning.Variable
	// EagerVariables returns patterns of the variables that set an eager limit.
	EagerVariables() []string
	// Hosts returns those that the arguments name, or nil.
	Hosts(args []string) []cluster.Host
	// Forecast says where the launcher would put the ranks. It starts no program.
	Forecast(args, env []string, job cluster.CurrentJob) cluster.Forecast
}
