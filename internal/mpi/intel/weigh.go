package intel

import (
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
)

// defaults are the library's own.
var defaults = []tuning.Variable{
	{Name: "I_MPI_CBWR", Value: "0"}, {Name: "I_MPI_FABRICS", Value: "shm:ofi"}, {Name: "I_MPI_TUNING_MODE", Value: "none"},
}

func (l Library) Weigh(setting tuning.Variable, s mpi.Situation) mpi.Effect {
	name, adjusts := strings.CutPrefix(setting.Name, "I_MPI_ADJUST_")
	_, wasSet := s.Measured(setting.Name)
	switch _, isTuned := mpi.Lookup(s.Tuned, setting.Name); {
	case isTuned && !slices.Contains(collectives.All(), collectives.Op(strings.ToLower(name))):
		return mpi.Effect{All: true}
	case strings.HasPrefix(setting.Name, "UCX_"):
		return mpi.AllUnless(ucx.IsHarmless(setting, l.description, s))
	// The library says that it no longer supports the second.
	case strings.HasSuffix(setting.Name, "_VERBOSE"), setting.Name == "I_MPI_EAGER_THRESHOLD":
		return mpi.Effect{}
	case !adjusts:
		return mpi.AllUnless(!wasSet && slices.Contains(defaults, setting))
	}
	// A preset that is known only by number may be built from any collective.
	op := adjusted(strings.ToLower(name))
	return mpi.Effect{Spoiled: s.Ruled(func(a collectives.Algorithm) bool {
		return a.Op == op || classics[a.Op][l.description.AlgorithmID(a.Op, a.Name)] == ""
	})}
}

// adjusted returns the collective of a name such as bcast or bcast_segment.
func adjusted(name string) collectives.Op {
	for _, op := range []collectives.Op{"reduce_scatter_block", collectives.ReduceScatter} {
		if strings.HasPrefix(name, string(op)) {
			return op
		}
	}
	name, _, _ = strings.Cut(name, "_")
	return collectives.Op(name)
}

func (l Library) Customary() []tuning.Variable {
	settings := append(ucx.Customary(), defaults...)
	for _, a := range l.description.Algorithms {
		settings = append(settings, tuning.Variable{Name: adjust(a.Op), Value: strconv.Itoa(a.ID)})
	}
	for _, op := range []collectives.Op{"allgatherv", "alltoallv", "gatherv", "scatterv"} {
		for _, id := range []string{"1", "2", "3"} {
			settings = append(settings, tuning.Variable{Name: adjust(op), Value: id})
		}
	}
	return settings
}
