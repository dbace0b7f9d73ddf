// Package hybrid chooses how a program spends its cores on ranks and threads.
package hybrid

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"switchpoint/internal/cluster/hwloc"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// Format is the version of a Result's JSON.
const Format = 1

// A Choice is one way to run. The zero Choice is the command as it was given.
type Choice struct {
	tuning.Layout
	Threads    int    `json:"threads"`
	Places     string `json:"places,omitempty"`
	Bind       string `json:"proc_bind,omitempty"`
	Wait       string `json:"wait_policy,omitempty"`
	Interleave bool   `json:"interleave,omitempty"`
}

func (c Choice) String() string {
	if c == (Choice{}) {
		return "as given"
	}
	words := []string{english.Plural(c.Ranks, "rank", "") + " of " + english.Plural(c.Threads, "thread", "")}
	for _, v := range c.openMP()[1:] {
		words = append(words, v.String())
	}
	if c.Interleave {
		words = append(words, "interleaved memory")
	}
	return strings.Join(words, ", ")
}

func (c Choice) openMP() []tuning.Variable {
	return slices.DeleteFunc([]tuning.Variable{
		{Name: "OMP_NUM_THREADS", Value: strconv.Itoa(c.Threads)}, {Name: "OMP_PLACES", Value: c.Places},
		{Name: "OMP_PROC_BIND", Value: c.Bind}, {Name: "OMP_WAIT_POLICY", Value: c.Wait},
	}, func(v tuning.Variable) bool { return v.Value == "" })
}

// premises are the variables by which a user says how threads run.
var premises = []string{"OMP_NUM_THREADS", "OMP_PLACES", "OMP_PROC_BIND", "OMP_WAIT_POLICY", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"}

func userSettings(env []string) []tuning.Variable {
	return slices.DeleteFunc(mpi.Assigned(jobenv.Clean(env)), func(v tuning.Variable) bool { return !slices.Contains(premises, v.Name) })
}

// A Launcher is how a command starts its ranks: a library's family, a scheduler's launcher, or "" for a script's own way.
type Launcher string

// split cuts a command where the program begins. A script is all program.
func (l Launcher) split(command []string) (launcher, program []string) {
	program, isLauncher := libraries.Program(command, string(l))
	if !isLauncher {
		program = command
	}
	return command[:len(command)-len(program)], program
}

func (l Launcher) library() libraries.Library {
	library, _ := libraries.OfFamily(string(l)) // then it is no library's
	return library
}

// options returns all that stands between the launcher and the program, given what stood there.
func (l Launcher) options(given []string, c Choice) (options []string) {
	if line := libraries.CommandLine(string(l)); line != nil {
		options = append(line.Resize(given, c.Layout, c.Threads), line.Options(tuning.Layout{}, c.openMP())...)
	}
	if c.Interleave {
		options = append(options, hwloc.Interleave()...)
	}
	return options
}

// command returns a command that runs as a choice says.
func (l Launcher) command(command []string, c Choice) []string {
	launcher, program := l.split(command)
	if c == (Choice{}) {
		return command
	} else if len(launcher) == 0 {
		return append(l.options(nil, c), program...)
	}
	return slices.Concat(launcher[:1], l.options(launcher[1:], c), program)
}

// variables are OpenMP's, and two for scripts that start the ranks themselves.
func (l Launcher) variables(c Choice) []tuning.Variable {
	if c == (Choice{}) {
		return nil
	}
	return append(c.openMP(), tuning.Variable{Name: "SWITCHPOINT_RANKS", Value: strconv.Itoa(c.Ranks)},
		tuning.Variable{Name: LaunchVariable, Value: strings.Join(l.options(nil, c), " ")})
}

// LaunchVariable holds the launcher's options for a choice.
const LaunchVariable = "SWITCHPOINT_LAUNCH"

// Read returns a command's launcher and layout. The request has read the command.
func Read(ctx context.Context, r serve.Request, command []string) (l Launcher, layout tuning.Layout, err error) {
	switch {
	case slices.Contains(command, ":"):
		return l, layout, usage.Mark(errors.New("the command starts several programs: give one at a time"))
	case schedulers.Launcher(command[0]) != nil:
		l = Launcher(filepath.Base(command[0]))
	case r.Args != nil:
		library, err := libraries.Behind(ctx, r.Launcher, r.Env)
		if err != nil {
			return l, layout, err
		}
		l = Launcher(library.Describe().Family)
	}
	if _, program := l.split(command); len(program) == 0 {
		return l, layout, usage.Mark(errors.New("the command names no program that can be run: check its path"))
	}
	return l, l.layout(r), nil
}

// Program returns a command from the program on.
func (l Launcher) Program(command []string) []string {
	_, program := l.split(command)
	return program
}

func (l Launcher) layout(r serve.Request) tuning.Layout {
	if library := l.library(); library != nil {
		return r.LayoutUnder(library)
	}
	return tuning.Layout{Ranks: cmp.Or(r.Layout.Ranks, r.JobLayout.Ranks), PPN: cmp.Or(r.Layout.PPN, r.JobLayout.PPN)}
}
