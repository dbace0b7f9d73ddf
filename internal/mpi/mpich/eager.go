package mpich

import (
	"cmp"
	"slices"

	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const cmaThreshold, packBuffer = "CH4_IPC_CMA_P2P_THRESHOLD", "CH4_PACK_BUFFER_SIZE"

const iqueueCell, mvapichCell = "CH4_SHM_POSIX_IQUEUE_CELL_SIZE", "CH4_MVP_SHM_POSIX_CELL_SIZE"

// cell names the size of the cells that eager messages cross shared memory in.
func (l Library) cell() string {
	if l.description.Parameter(mvapichCell) != "" {
		return mvapichCell
	}
	return iqueueCell
}

// Some builds list the cell and never use it.
func (l Library) Limits(transport protocols.Transport) []protocols.Limit {
	limits := ucx.Limits(l.description)
	if bytes := l.description.Number(l.cell()); bytes > 0 && transport == protocols.SharedMemory {
		limits = slices.Insert(limits, 0, protocols.Limit{Bytes: min(bytes, cmp.Or(l.description.Number(cmaThreshold), bytes))})
	}
	return limits
}

// sharedMemoryGroup sets the cell and the size from which one copy is tried. A
// cell that is larger than a pack buffer crashes the library.
func (l Library) sharedMemoryGroup(limit int) tuning.Group {
	group := tuning.Group{
		Name: protocols.SharedMemory.LimitName(), Variables: []tuning.Variable{variable(l.cell(), limit)},
		Premises: []string{"*_SHM_POSIX_*", "*_CMA_*", "*_PACK_BUFFER_SIZE", "*_NOLOCAL"},
	}
	// A knob may have MVAPICH use the other queue.
	for _, name := range []string{iqueueCell, cmaThreshold, packBuffer, "CH4_AM_PACK_BUFFER_SIZE"} {
		if inForce := l.description.Number(name); name != l.cell() && inForce > 0 && inForce < limit {
			group.Variables = append(group.Variables, variable(name, limit))
		}
	}
	return group
}

func (Library) EagerVariables() []string {
	return []string{"*_SHM_POSIX_*CELL_SIZE", "*_" + cmaThreshold, "*_EAGER_MAX_MSG_SIZE", "UCX_RNDV_THRESH"}
}
