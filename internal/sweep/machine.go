package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep/health"
	"switchpoint/internal/sys/retry"
)

// toolTries is how often a tool of the library's or the scheduler's may fail before the sweep does.
const toolTries = 3

// A Machine is a library with its benchmark built, and the hosts to run it on.
type Machine struct {
	Library libraries.Library
	Hosts   []cluster.Host
	// Env is the default's environment, with nothing of ours in it.
	Env        []string
	Scratch    string
	StartLimit time.Duration
	// Steps, if set, starts the ranks instead of the library's launcher, with an MPI Plugin.
	Steps  cluster.StepLauncher
	Plugin string
	// PerCall has Discover build the chooser, through which Library then deploys its rules.
	PerCall bool
	// Log, if set, is told of launches that have to be repeated.
	Log logrus.FieldLogger
	// Lost is the time that faults cost Discover and Survey. No budget pays for it.
	Lost time.Duration

	program string
	// cores is the fewest that any host has, once Survey has found it.
	cores int
	// health is what Survey found.
	health health.Report
}

// Discover finds the library behind mpirun, and builds the benchmark with mpicc.
// Either may be empty for the usual one.
func (m *Machine) Discover(ctx context.Context, home site.Home, mpirun, mpicc string) error {
	tools, err := libraries.FindTools(mpirun, mpicc, m.Env)
	if err != nil {
		return err
	}
	began, lost := time.Now(), m.Lost
	return retry.Do(ctx, toolTries, m.warn, func(try int) error {
		m.Lost = lost + time.Since(began)
		if try == toolTries {
			return m.discover(ctx, home, tools) // slow tools get all the time that each is allowed
		}
		limit := time.Duration(try) * m.StartLimit
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err := m.discover(limited, home, tools)
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			return retry.Passing(fmt.Errorf("the library's tools gave no answer within %s", limit))
		}
		return retry.ToolFailure(err)
	})
}

func (m *Machine) warn(text string) {
	if m.Log != nil {
		m.Log.Warn(text)
	}
}

func (m *Machine) discover(ctx context.Context, home site.Home, tools mpi.Tools) (err error) {
	var compiler bench.Compiler
	if m.Library, compiler, err = libraries.Prepare(ctx, tools); err != nil {
		return err
	}
	if m.program, err = bench.Build(ctx, compiler, home.Cache()); err != nil {
		return err
	}
	if m.PerCall {
		binaries, err := chooser.Build(ctx, compiler, m.Library.Describe(), home.Cache())
		if err != nil {
			return err
		}
		m.Library = chooser.In(m.Scratch, chooser.Library{Library: m.Library, Binaries: binaries})
	}
	return tools.CheckLinkage(ctx, m.Library.Describe().Identity, m.program)
}

// run launches the benchmark. The job needs only its trials, time and variables.
func (m *Machine) run(ctx context.Context, placement cluster.Placement, job bench.Job) (bench.Launch, error) {
	job.Folder = cmp.Or(job.Folder, m.Scratch)
	if err := os.MkdirAll(job.Folder, 0o755); err != nil {
		return bench.Launch{}, err
	}
	command, err := m.Library.Command(placement, job.Folder)
	if err != nil {
		return bench.Launch{}, err
	}
	if m.Steps != nil {
		command = m.Steps.Command(placement, m.Plugin)
	}
	layout := placement.Layout()
	job.Command, job.Env = slices.Concat(command, []string{m.program}), slices.Concat(m.Env, job.Env)
	job.Ranks, job.StartLimit = layout.Ranks, m.StartLimit
	job.Variant = func(op collectives.Op, c collectives.Candidate) string { return m.Library.Variant(op, c, layout) }
	result, err := bench.Run(ctx, job)
	if errors.Is(err, bench.ErrSeparateJobs) && m.Steps != nil {
		err = fmt.Errorf("%w: %s's plugin (%s) does not suit the library; choose another srun_mpi from '%[2]s --mpi=list'",
			err, m.Steps.Name(), cmp.Or(m.Plugin, "the default"))
	} else if errors.Is(err, bench.ErrSeparateJobs) {
		err = fmt.Errorf("%w, as happens when it and the compiler come from different MPI libraries: name a matching pair with --mpirun and --mpicc", err)
	}
	return result, err
}

// Strays returns the ids of benchmark processes on this machine.
func Strays() ([]string, error) {
	paths, err := filepath.Glob("/proc/[0-9]*/exe")
	var ids []string
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil && filepath.Base(target) == bench.ProgramName {
			ids = append(ids, filepath.Base(filepath.Dir(path)))
		}
	}
	return ids, err
}
