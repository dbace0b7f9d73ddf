// Package libraries is the registry of MPI libraries. Nothing else imports their packages.
package libraries

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/intel"
	"switchpoint/internal/mpi/mpich"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

const supported = "Open MPI, MPICH, MVAPICH or Intel MPI"

// A Library is one installed MPI stack, in all its roles. Its users take only the role they need.
type Library interface {
	mpi.Installation
	mpi.Racer
	mpi.Switcher
	mpi.Vetter
	mpi.Tunable
	mpi.SettingsReader
	tuner.Library
	tuning.Deployer
	cluster.CommandLine
}

// A kind is the package for one or more families.
type kind struct {
	families   []string
	recognises func(banner string) bool
	discover   func(ctx context.Context, tools mpi.Tools, banner string) (mpi.Description, error)
	open       func(mpi.Description) Library
}

var kinds = []kind{
	{[]string{openmpi.Family}, openmpi.Recognises, openmpi.Discover, func(d mpi.Description) Library { return openmpi.New(d) }},
	{[]string{intel.Family}, intel.Recognises, intel.Discover, func(d mpi.Description) Library { return intel.New(d) }},
	{mpich.Families, mpich.Recognises, mpich.Discover, func(d mpi.Description) Library { return mpich.New(d) }},
}

// selectors are SimGrid's imitations of each family's choice of algorithms.
var selectors = map[string]string{openmpi.Family: "ompi", "mpich": "mpich", "mvapich": "mvapich2", intel.Family: "impi"}

// Selector returns SimGrid's name for a family, or for the commonest one.
func Selector(family string) string { return cmp.Or(selectors[family], selectors[openmpi.Family]) }

// FindTools finds a launcher and its compiler. Either may be empty for the usual one.
func FindTools(mpirun, mpicc string, env []string) (mpi.Tools, error) {
	launcher, err := mpi.FindLauncher(cmp.Or(mpirun, "mpirun"))
	if err != nil && mpirun == "" {
		err = cmp.Or(refuseCray(env), err)
	}
	if mpirun != "" && mpicc == "" {
		mpicc, _ = launcher.Sibling("mpicc")
	}
	return mpi.Tools{Launcher: launcher, Mpicc: cmp.Or(mpicc, "mpicc"), Env: env}, err
}

// refuseCray names Cray MPICH, which has no launcher of its own to ask.
func refuseCray(env []string) error {
	if version := environ.Get(env, "CRAY_MPICH_VERSION"); version != "" {
		return usage.Mark(fmt.Errorf("the loaded library is Cray MPICH %s, which is not supported: load %s", version, supported))
	}
	return nil
}

// Discover asks the library behind a launcher what it is and what it can do.
func Discover(ctx context.Context, tools mpi.Tools) (Library, error) {
	// A launcher may be a script that looks for the real one on PATH.
	path := filepath.Dir(tools.Launcher.Program) + string(filepath.ListSeparator) + environ.Get(tools.Env, "PATH")
	banner, err := proc.Output(ctx, environ.Set(tools.Env, "PATH", path), tools.Launcher.Path, "--version")
	if err != nil {
		return nil, fmt.Errorf("the launcher does not run; check the MPI installation: %w", err)
	}
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.recognises(banner) })
	if i < 0 {
		return nil, cmp.Or(refuseCray(tools.Env), usage.Mark(fmt.Errorf("%s is not %s: choose another launcher with --mpirun. It says:%s",
			tools.Launcher.Path, supported, proc.Quote(banner))))
	}
	description, err := kinds[i].discover(ctx, tools, banner)
	if err != nil {
		return nil, err
	}
	return Open(description)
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

// Open returns the library that was described, without running anything.
func Open(description mpi.Description) (Library, error) {
	for _, k := range kinds {
		if slices.Contains(k.families, description.Family) {
			return k.open(description), nil
		}
	}
	return nil, fmt.Errorf("library %s is of a kind that this version does not know: upgrade Switchpoint", description.ID)
}

// OfFamily returns a library of no particular version.
func OfFamily(family string) (Library, error) {
	return Open(mpi.Description{Identity: mpi.Identity{Family: family}})
}

// UserSettings returns the settings that an environment makes for any library.
func UserSettings(env []string) (all []tuning.Variable) {
	for _, k := range kinds {
		for _, setting := range k.open(mpi.Description{}).UserSettings(env, nil) {
			if !slices.Contains(all, setting) {
				all = append(all, setting)
			}
		}
	}
	return all
}
