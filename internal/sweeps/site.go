package sweeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/launch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/known"
	"switchpoint/internal/slurm"
	"switchpoint/internal/state"
	"switchpoint/internal/usage"
)

// A Site is a library with its benchmark built, and the hosts to run it on.
type Site struct {
	Library mpi.Library
	Hosts   []launch.Host
	// Env is the default's environment, with nothing of ours in it.
	Env        []string
	Scratch    string
	StartLimit time.Duration
	// Srun starts the ranks instead of the library's launcher, with the plugin SrunMPI.
	Srun    bool
	SrunMPI string

	program string
	// cores is the fewest that any host has, once Survey has found it.
	cores int
}

// Discover finds the library behind mpirun, and builds the benchmark with mpicc.
// Either may be empty for the usual one.
func (s *Site) Discover(ctx context.Context, home state.Home, mpirun, mpicc string) error {
	launcher, err := mpi.FindLauncher(cmp.Or(mpirun, "mpirun"))
	if err != nil {
		return err
	}
	if s.Library, err = known.Discover(ctx, launcher, s.Env); err != nil {
		return err
	}
	if mpirun != "" && mpicc == "" {
		mpicc, _ = launcher.Sibling("mpicc")
	}
	compiler := bench.Compiler{Library: s.Library.Describe().ID}
	if compiler.Path, err = exec.LookPath(cmp.Or(mpicc, "mpicc")); err != nil {
		return fmt.Errorf("no MPI compiler %q was found: install the library's development files "+
			"(on Debian: apt install libopenmpi-dev), or give its path with --mpicc", cmp.Or(mpicc, "mpicc"))
	}
	if compiler.Env, err = s.Library.CompilerEnv(ctx, compiler.Path, s.Env); err != nil {
		return err
	}
	if s.program, err = bench.Build(ctx, compiler, home.Cache()); err != nil {
		return err
	}
	return s.checkLinkage(ctx, compiler.Path)
}

// checkLinkage catches two builds of one version, which no banner tells apart.
func (s *Site) checkLinkage(ctx context.Context, mpicc string) error {
	objects, err := mpi.LinkedStack(ctx, s.Env, s.program)
	if err != nil {
		return err
	}
	library := s.Library.Describe()
	for _, object := range objects {
		if strings.HasPrefix(filepath.Base(object), "libmpi.") && !library.Has(object) {
			return usage.Mark(fmt.Errorf("the compiler %s and the launcher %s are from different libraries (programs load %s): "+
				"name the launcher's own compiler with --mpicc", mpicc, library.Launcher, object))
		}
	}
	return nil
}

// run launches the benchmark. The job needs only its trials, time and variables.
func (s *Site) run(ctx context.Context, placement mpi.Placement, job bench.Job) (bench.Launch, error) {
	job.Folder = cmp.Or(job.Folder, s.Scratch)
	if err := os.MkdirAll(job.Folder, 0o755); err != nil {
		return bench.Launch{}, err
	}
	command, err := s.Library.Command(placement, job.Folder)
	if err != nil {
		return bench.Launch{}, err
	}
	if s.Srun {
		command = slurm.Srun(placement, s.SrunMPI)
	}
	for _, host := range placement.Hosts {
		job.Ranks += host.Slots
	}
	job.Command, job.Env = slices.Concat(command, []string{s.program}), slices.Concat(s.Env, job.Env)
	job.Variant, job.StartLimit = s.Library.Variant, s.StartLimit
	result, err := bench.Run(ctx, job)
	if errors.Is(err, bench.ErrSeparateJobs) && s.Srun {
		err = fmt.Errorf("%w: srun's plugin (%s) does not suit the library; choose another srun_mpi from 'srun --mpi=list'", err, cmp.Or(s.SrunMPI, "the default"))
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
