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
	"syscall"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/launch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/known"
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

	program string
	// cores is the fewest that any host has, once Survey has found it.
	cores int
}

// Discover finds the library behind mpirun, and builds the benchmark with mpicc.
// Either may be empty for the usual one.
func (s *Site) Discover(ctx context.Context, home Home, mpirun, mpicc string) error {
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
	if s.program, err = bench.Build(ctx, compiler, home.cache()); err != nil {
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
	for _, host := range placement.Hosts {
		job.Ranks += host.Slots
	}
	job.Command, job.Env = slices.Concat(command, []string{s.program}), slices.Concat(s.Env, job.Env)
	job.Variant, job.StartLimit = s.Library.Variant, s.StartLimit
	return bench.Run(ctx, job)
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

// withRemedy adds the next step to an error of a full disk.
func withRemedy(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: free some space on that disk; what was published is unchanged", err)
	}
	return err
}
