package libraries

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"switchpoint/bench"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/documented"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
)

const supported = "Open MPI, MPICH, MVAPICH, Intel MPI or Cray MPICH"

// FindTools finds a launcher and its compiler. Either may be empty for the usual one.
func FindTools(mpirun, mpicc string, env []string) (mpi.Tools, error) {
	launcher, err := mpi.FindLauncher(mpirun)
	if mpirun != "" && mpicc == "" {
		mpicc, _ = launcher.Sibling("mpicc")
	}
	return mpi.Tools{Launcher: launcher, Mpicc: cmp.Or(mpicc, "mpicc"), Env: env}, err
}

// Discover asks the library behind a launcher what it is and what it can do.
func Discover(ctx context.Context, tools mpi.Tools) (Library, error) {
	description, err := describe(ctx, tools)
	if err != nil {
		return nil, err
	}
	return Open(description)
}

func describe(ctx context.Context, tools mpi.Tools) (d mpi.Description, err error) {
	// Its tools would pass for MPICH's.
	if documented.IsCrays(tools) {
		d, err = documented.DiscoverCray(ctx, tools)
		d.NoLauncher = true
		return d, err
	}
	banner, isMissing, err := bannerOf(ctx, tools)
	if err != nil {
		return d, fmt.Errorf("the launcher does not run; check the MPI installation: %w", err)
	}
	// Several kinds share Hydra.
	var first error
	for _, k := range kinds {
		if !k.recognises(banner) {
			continue
		} else if d, err = k.discover(ctx, tools, banner); err == nil {
			d.NoLauncher = isMissing
			return d, nil
		}
		first = cmp.Or(first, err)
	}
	return d, cmp.Or(first, usage.Mark(fmt.Errorf("%s is not %s: choose another launcher with --mpirun. It says:%s", tools.Launcher.Path, supported, proc.Quote(banner))))
}

// bannerOf returns what the launcher says of its version. A build for Slurm may have none, or
// a stub that only says to use srun. One of the library's other tools is asked then.
func bannerOf(ctx context.Context, tools mpi.Tools) (banner string, isMissing bool, err error) {
	// A launcher may be a script that looks for the real one on PATH.
	path := environ.Before(tools.Env, "PATH", filepath.Dir(tools.Launcher.Program))
	banner, err = proc.Output(ctx, environ.Set(tools.Env, "PATH", path), tools.Launcher.Path, "--version")
	isStub := err != nil && strings.Contains(banner+strings.TrimPrefix(err.Error(), tools.Launcher.Path), "srun")
	if isStub {
		for _, k := range kinds {
			if tool, isThere := tools.Launcher.Sibling(k.tool); isThere && k.tool != "" {
				banner, err = proc.Output(ctx, tools.Env, tool, "--version")
				return banner, true, err
			}
		}
	}
	return banner, tools.Launcher.IsStandIn(), err
}

// Behind is Discover for a launcher that has yet to be found.
func Behind(ctx context.Context, mpirun string, env []string) (Library, error) {
	tools, err := FindTools(mpirun, "", env)
	if err != nil {
		return nil, err
	}
	return Discover(ctx, tools)
}

// Prepare is Discover, and returns the library's compiler too.
func Prepare(ctx context.Context, tools mpi.Tools) (Library, bench.Compiler, error) {
	library, err := Discover(ctx, tools)
	if err != nil {
		return nil, bench.Compiler{}, err
	}
	compiler, err := library.Compiler(ctx, tools)
	compiler.Library = library.Describe().ID
	return library, compiler, err
}
