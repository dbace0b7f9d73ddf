package intel

import (
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const prefix, sharedMemory = "I_MPI_", protocols.SharedMemory

var rows = []mpi.Row{
	{Name: "SHM_CELL_FWD_SIZE", Numbers: []int{64 << 10, 128 << 10}, Transport: sharedMemory, Reason: mpi.Buffers},
	// Stores that pass the cache by pay only where the receiver does not share it.
	{Name: "SHM_SEND_FWD_CELL_NONTEMPORAL_MEMCPY_THRESHOLD", Numbers: []int{1 << 30}, Transport: sharedMemory, Reason: mpi.MovesBytes},
	{Name: "SHM_CELL_FWD_NUM", Numbers: []int{0, 8}, Transport: sharedMemory, Reason: mpi.Buffers, Price: "that many cells of shared memory for each rank"},
	{Name: "SHM_CMA", Numbers: []int{0, 1}, Transport: sharedMemory, Reason: mpi.MovesBytes},
	{Name: "SHM_CELL_BWD_SIZE", Numbers: []int{64 << 10}, Transport: sharedMemory, Reason: mpi.Buffers},
	{Name: "SHM_FRAME_SIZE", Numbers: []int{8 << 10, 128 << 10}, Transport: sharedMemory, Reason: mpi.MovesBytes},
	{Name: "SHM_RECV_SPIN_COUNT", Numbers: []int{1000}, Transport: sharedMemory, Reason: mpi.Waits},
	{Name: "ASYNC_PROGRESS", Numbers: []int{1}, Reason: mpi.StartsAThread},
}

func (l Library) Knobs() []tuning.Knob { return mpi.Knobs(l.Knob, rows) }

// The library keeps most of its variables under MPICH's prefix, with one of several marks.
func (Library) Knob(name string) tuning.Knob {
	if knob, isLayers := layers.Knob(name); isLayers {
		return knob
	}
	name = strings.TrimPrefix(name, prefix)
	k := tuning.Knob{Name: prefix + name}
	for _, mark := range []string{"INTEL_", "IMPI_", ""} {
		k.Controls = append(k.Controls, "MPIR_CVAR_"+mark+name)
	}
	return k
}
