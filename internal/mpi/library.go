// Package mpi is what the rest of the program knows of an MPI library. What
// one library does differently stays in its subpackage.
package mpi

import (
	"context"

	"switchpoint/collectives"
	"switchpoint/internal/launch"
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

// An Algorithm is one that a library lists.
type Algorithm struct {
	Op   collectives.Op `json:"collective"`
	Name string         `json:"name"`
	ID   int            `json:"id"`
}

// A Placement is where one launch's ranks go.
type Placement struct {
	// Hosts have exactly as many slots as they get ranks.
	Hosts []launch.Host
	// Unbound ranks may use every core of their host.
	Unbound        bool
	Oversubscribed bool
}

// A Library is one installed MPI stack. Only CompilerEnv starts a program.
type Library interface {
	Describe() Description

	// CompilerEnv returns the environment that mpicc needs, or an error if it
	// belongs to another library.
	CompilerEnv(ctx context.Context, mpicc string, env []string) ([]string, error)
	// Command returns the launcher and its arguments, up to the program. It
	// may write files into folder.
	Command(placement Placement, folder string) ([]string, error)

	// EagerLimit returns a transport's limit in force, or 0 if it has none.
	EagerLimit(protocols.Transport) int
	// Offers returns the candidates to race, all of which can be deployed.
	Offers(op collectives.Op, ranks int) []collectives.Offer
	// Vet says what a candidate needs, and whether it runs as itself on a rank count.
	Vet(op collectives.Op, candidate collectives.Candidate, ranks int) (collectives.Offer, bool)
	// Racing returns the variables that let a launch switch candidates.
	Racing() []tuning.Variable
	// Variant returns the MPI_T writes that force a candidate in such a launch.
	Variant(collectives.Op, collectives.Candidate) string
	// Deploy returns the variables and files for some choices. Communicators
	// of a size that no block names keep the default.
	Deploy(settings []protocols.Setting, blocks []tuning.Block) tuning.Deployment

	// Canary returns a deployment under which the calls that the block's rules
	// cover are refused if, and only if, deployed rules would reach them.
	Canary(tuning.Block) tuning.Deployment
	// Obstacle says what keeps rules from working, given what a launch under
	// Canary printed.
	Obstacle(messages string) string

	// CheckRules says where the library would not read a rules file as its
	// writer meant, and where the rules are unsafe.
	CheckRules(text string) []Finding

	// UserSettings returns the library's settings that a user has made, as the
	// variables they amount to, given an environment and a launcher's arguments.
	UserSettings(env, args []string) []tuning.Variable
	// Layout returns what a launcher's arguments say of the layout. Hosts are
	// those of the job, used when the arguments name none; nil if unknown.
	Layout(args []string, hosts []launch.Host) tuning.Layout
}
