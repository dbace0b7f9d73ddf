package mpich

import (
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const sharedMemory = protocols.SharedMemory

// mvapichRows choose between its own queue in shared memory and MPICH's, and how large messages are copied.
var mvapichRows = []mpi.Row{
	{Name: "CH4_SHM_POSIX_EAGER", Words: []string{"iqueue"}, Transport: sharedMemory, Reason: mpi.MovesBytes},
	{Name: "CH4_MVP_SHM_POSIX_NUM_CELLS", Numbers: []int{16, 32}, Transport: sharedMemory, Reason: mpi.Buffers},
	{Name: "CH4_IPC_CMA_COOP_THRESHOLD", Numbers: []int{1 << 20}, Transport: sharedMemory, Reason: mpi.MovesBytes},
}

var rows = []mpi.Row{
	{Name: "CH4_CMA_ENABLE", Numbers: []int{0}, Transport: sharedMemory, Reason: mpi.MovesBytes, NearOnly: true, Price: "a second copy of large messages"},
	{Name: "CH4_SHM_POSIX_IQUEUE_NUM_CELLS", Numbers: []int{16, 256}, Transport: sharedMemory, Reason: mpi.Buffers, Price: "that many cells of shared memory for each rank"},
	{Name: "BCAST_INTRANODE_BUFFER_TOTAL_SIZE", Numbers: []int{256 << 10}, Transport: sharedMemory, Op: collectives.Bcast, Reason: mpi.Buffers, Price: "that much shared memory for each communicator"},
	{Name: "REDUCE_INTRANODE_BUFFER_TOTAL_SIZE", Numbers: []int{256 << 10}, Transport: sharedMemory, Op: collectives.Reduce, Reason: mpi.ReordersSums, Price: "that much shared memory for each rank and communicator"},
	{Name: "ALLTOALL_THROTTLE", Numbers: []int{8, 32, 128}, Op: collectives.Alltoall, MinRanks: 16, Reason: mpi.MovesBytes},
	{Name: "BCAST_INTRANODE_TREE_KVAL", Numbers: []int{4, 16}, Transport: sharedMemory, Op: collectives.Bcast, MinRanks: 8, Reason: mpi.RoutesData},
	{Name: "REDUCE_INTRANODE_TREE_KVAL", Numbers: []int{2, 8}, Transport: sharedMemory, Op: collectives.Reduce, MinRanks: 8, Reason: mpi.ReordersSums},
	{Name: "CH4_OFI_RNDV_PROTOCOL", Words: []string{"pipeline", "read", "write"}, Transport: protocols.Network, Reason: mpi.MovesBytes},
	{Name: "POSIX_POLL_FREQUENCY", Numbers: []int{10_000}, Transport: sharedMemory, Reason: mpi.Waits},
	{Name: "CH4_PROGRESS_THROTTLE", Numbers: []int{1}, Reason: mpi.Waits},
	{Name: "ASYNC_PROGRESS", Numbers: []int{1}, Reason: mpi.StartsAThread},
}

func (l Library) Knobs() []tuning.Knob {
	own := rows
	if l.description.Parameter(mvapichCell) != "" {
		own = slices.Concat(mvapichRows, rows)
	}
	return append(mpi.Knobs(l.Knob, own), ucx.Knobs(l.description)...)
}

func (Library) Knob(name string) tuning.Knob {
	if knob, isLayers := layers.Knob(name); isLayers {
		return knob
	}
	name = prefix + unprefixed(name)
	return tuning.Knob{Name: name, Controls: []string{name}}
}

func unprefixed(name string) string {
	for _, p := range prefixes {
		name = strings.TrimPrefix(name, p)
	}
	return name
}

// spellings returns the names under which the library takes a variable.
func spellings(name string) (names []string) {
	if layers.Owns(name) {
		return layers.Premises(name)
	}
	for _, p := range prefixes {
		names = append(names, p+unprefixed(name))
	}
	return names
}
