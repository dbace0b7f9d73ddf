// Package app does what the app commands ask: it profiles programs, and tunes
// and arranges them by their profiles.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"switchpoint/internal/app/profiler"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/site"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// A Run is a command to be profiled.
type Run struct {
	Name, Partition string
	Command         []string
	Parameters      profile.Setting
	// Request has read the command. Its environment is the one to run in.
	Request        serve.Request
	Mpicc          string
	Home           site.Home
	Timeout        time.Duration
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// An ExitError is a command's own failure, whose code is passed on.
type ExitError struct {
	error
	Code int
}

// Profile runs the command. A whole profile comes back even if the command fails afterwards.
func (r Run) Profile(ctx context.Context) (profile.Profile, error) {
	tools, err := libraries.FindTools(r.Request.Launcher, r.Mpicc, r.Request.Env)
	if err != nil {
		return profile.Profile{}, err
	}
	library, compiler, err := libraries.Prepare(ctx, tools)
	if err != nil {
		return profile.Profile{}, err
	}
	if err := r.Home.Create(); err != nil {
		return profile.Profile{}, err
	}
	folder, err := os.MkdirTemp(r.Home.Work(), "profile-")
	if err != nil {
		return profile.Profile{}, site.WithRemedy(err)
	}
	defer os.RemoveAll(folder)
	shim, errBuild := profiler.Build(ctx, compiler, r.Home.Cache())
	object, errObject := filepath.EvalSymlinks(mpi.Main(library.Describe().Paths()))
	directory, errDirectory := os.Getwd()
	if err := cmp.Or(errBuild, errObject, errDirectory); err != nil {
		return profile.Profile{}, err
	}
	p := profile.Profile{
		Format: profile.Format, ID: tuning.NewID(time.Now()), Name: r.Name, Partition: r.Partition, Library: library.Describe().ID, Created: time.Now().UTC(),
		Command: r.Command, Directory: directory, Parameters: r.Parameters, Tuning: environ.Get(r.Request.Env, jobenv.TuningVariable),
	}
	p.Family = library.Describe().Family
	p.Program, _ = libraries.Program(r.Command, p.Family)
	failure := r.execute(ctx, library, profiler.Variables(r.Request.Env, shim, object, folder))
	if exit, failed := errors.AsType[ExitError](failure); failed {
		p.ExitCode = exit.Code
	} else if failure != nil {
		return profile.Profile{}, failure
	}
	if p.Run, err = profiler.Read(folder); err == nil {
		return p, failure
	} else if errors.Is(err, profiler.ErrNoRanks) && failure == nil {
		err = fmt.Errorf("%w: the program must be an MPI one that is not linked statically, and its hosts must see %s", err, r.Home)
	}
	return profile.Profile{}, errors.Join(failure, fmt.Errorf("no profile was kept: %w", err))
}

// execute has a launcher give the variables to its ranks. Any other command has them itself.
func (r Run) execute(ctx context.Context, launcher cluster.CommandLine, variables []tuning.Variable) error {
	command, env := r.Command, r.Request.Env
	if r.Request.Args != nil {
		command = nil
		for i, word := range r.Command {
			if command = append(command, word); i == 0 || word == ":" {
				command = append(command, launcher.Options(tuning.Layout{}, variables)...)
			}
		}
	} else {
		for _, v := range variables {
			env = environ.Set(env, v.Name, v.Value)
		}
	}
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	cmd := proc.Command(limited, env, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Stdin, r.Stdout, r.Stderr
	switch err := proc.Run(cmd); {
	case ctx.Err() != nil:
		return errors.New("interrupted, and no profile was kept")
	case limited.Err() != nil:
		return fmt.Errorf("the command did not end within %s, and no profile was kept: raise --timeout", r.Timeout)
	case err == nil || cmd.ProcessState == nil:
		return err
	default:
		code := cmd.ProcessState.ExitCode()
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			code = 128 + int(status.Signal())
		}
		return ExitError{fmt.Errorf("the command failed (%w)", err), code}
	}
}

// mostRuns bounds a grid.
const mostRuns = 1000

// Grid returns runs of every combination of some parameters' values, with {name}
// in the command replaced. Repeats come in rounds, so that drift meets all alike.
func (r Run) Grid(axes [][]profile.Parameter, repeats int) ([]Run, error) {
	runs := []Run{r}
	for _, axis := range axes {
		placeholder := "{" + axis[0].Name + "}"
		if len(axis) > 1 && !strings.Contains(strings.Join(r.Command, " "), placeholder) {
			return nil, usage.Mark(fmt.Errorf("the command has no %s, so all its runs would be the same: put that where the value goes", placeholder))
		} else if len(runs)*len(axis)*repeats > mostRuns {
			return nil, usage.Mark(fmt.Errorf("that is over %d runs, the limit: give fewer values", mostRuns))
		}
		var more []Run
		for _, run := range runs {
			for _, p := range axis {
				next := run
				if next.Command = slices.Clone(run.Command); p.Name != profile.Ranks {
					next.Parameters = run.Parameters.With(p)
				}
				for i, word := range next.Command {
					next.Command[i] = strings.ReplaceAll(word, placeholder, p.Text())
				}
				more = append(more, next)
			}
		}
		runs = more
	}
	return slices.Repeat(runs, repeats), nil
}
