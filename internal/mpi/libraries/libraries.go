// Package libraries is the registry of MPI libraries. Nothing outside internal/mpi imports their packages.
package libraries

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/documented"
	"switchpoint/internal/mpi/intel"
	"switchpoint/internal/mpi/mpich"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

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
	families []string
	// tool, if there is one, prints a banner where the launcher does not.
	tool       string
	recognises func(banner string) bool
	discover   func(ctx context.Context, tools mpi.Tools, banner string) (mpi.Description, error)
	open       func(mpi.Description) Library
}

var kinds = []kind{
	{[]string{openmpi.Family}, openmpi.Tool, openmpi.Recognises, openmpi.Discover, func(d mpi.Description) Library { return openmpi.New(d) }},
	{[]string{intel.Family}, "", intel.Recognises, intel.Discover, func(d mpi.Description) Library { return intel.New(d) }},
	{mpich.Families, mpich.Tool, mpich.Recognises, mpich.Discover, func(d mpi.Description) Library { return mpich.New(d) }},
	{
		[]string{documented.MVAPICH2, documented.Cray}, mpich.Tool, documented.RecognisesMVAPICH2, documented.DiscoverMVAPICH2,
		func(d mpi.Description) Library { return documented.New(d) },
	},
}

// selectors are SimGrid's imitations of each family's choice of algorithms.
var selectors = map[string]string{openmpi.Family: "ompi", "mpich": "mpich", "mvapich": "mvapich2", intel.Family: "impi", documented.MVAPICH2: "mvapich2", documented.Cray: "mpich"}

// Selector returns SimGrid's name for a family, or for the commonest one.
func Selector(family string) string { return cmp.Or(selectors[family], selectors[openmpi.Family]) }

// Open returns the library that was described, without running anything.
func Open(description mpi.Description) (Library, error) {
	for _, k := range kinds {
		if slices.Contains(k.families, description.Family) {
			return k.open(description), nil
		}
	}
	return nil, fmt.Errorf("library %s is of a kind that this version does not know: upgrade Switchpoint", description.ID)
}

// VersionTool returns the program that prints a library's LauncherVersion, given --version.
func VersionTool(id mpi.Identity) string {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return slices.Contains(k.families, id.Family) }); i >= 0 && id.NoLauncher {
		return kinds[i].tool
	}
	return "mpirun"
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
