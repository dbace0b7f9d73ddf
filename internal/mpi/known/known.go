// Package known lists the supported families of MPI libraries.
package known

import (
	"context"
	"fmt"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/proc"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
)

// Discover asks the library behind a launcher what it is and what it can do.
func Discover(ctx context.Context, launcher mpi.Launcher, env []string) (mpi.Library, error) {
	banner, err := proc.Output(ctx, env, launcher.Path, "--version")
	if err != nil {
		return nil, fmt.Errorf("the launcher does not run; check the MPI installation: %w", err)
	}
	if !openmpi.Recognises(banner) {
		return nil, usage.Mark(fmt.Errorf("%s is not Open MPI, the only library supported: "+
			"choose another launcher with --mpirun. It says:%s", launcher.Path, proc.Quote(banner)))
	}
	description, err := openmpi.Discover(ctx, launcher, banner, env)
	if err != nil {
		return nil, err
	}
	return Open(description)
}

// Open returns the library that was described, without running anything.
func Open(description mpi.Description) (mpi.Library, error) {
	if description.Family != openmpi.Family {
		return nil, fmt.Errorf("library %s is of a kind that this version does not know: upgrade Switchpoint", description.ID)
	}
	return openmpi.New(description), nil
}

// UserSettings returns the settings that an environment makes for any library.
func UserSettings(env []string) []tuning.Variable { return openmpi.Reference().UserSettings(env, nil) }
