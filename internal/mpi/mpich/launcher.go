package mpich

import (
	"path/filepath"
	"slices"
	"strconv"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

// Later versions read settings from these files too.
const siteFile, userFile = "/etc/mpich.conf", ".mpich.conf"

func (l Library) Command(placement cluster.Placement, folder string) ([]string, error) {
	var yielding []tuning.Variable
	if placement.Oversubscribed && l.description.Parameter("CH4_PROGRESS_THROTTLE") != "" {
		yielding = []tuning.Variable{variable("CH4_PROGRESS_THROTTLE", 1), variable("CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", 1), variable("ENABLE_HEAVY_YIELD", 1)}
	}
	return hydra.Command(l.description.Launcher, placement, folder, yielding...)
}

func (Library) UserSettings(env, args []string) []tuning.Variable {
	own := mpi.Assignments(mpi.ReadSettings(filepath.Join(environ.Get(env, "HOME"), userFile))...)
	return hydra.UserSettings(slices.Concat(own, ucx.UserAssignments(env), env), args, slices.Concat(layers.Prefixes, prefixes)...)
}

func variable(name string, value int) tuning.Variable {
	return tuning.Variable{Name: prefix + name, Value: strconv.Itoa(value)}
}
