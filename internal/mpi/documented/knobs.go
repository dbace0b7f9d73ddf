package documented

import (
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const network, sharedMemory = protocols.Network, protocols.SharedMemory

var unseen = mpi.Reason{Safety: collectives.Fast, Why: "It changes a collective's algorithm, for one that could not be examined."}

// rows are from Cray's intro_mpi(3) and MVAPICH2's user guide. Eager limits only rise from their defaults.
var rows = map[string][]mpi.Row{
	Cray: {
		{Name: "MPICH_SMP_SINGLE_COPY_SIZE", Numbers: []int{16 << 10, 64 << 10}, Transport: sharedMemory, Reason: mpi.MovesBytes, NearOnly: true, Price: "a second copy of messages below that size"},
		{Name: "MPICH_ALLREDUCE_MAX_SMP_SIZE", Numbers: []int{64 << 10, 1 << 20}, Op: collectives.Allreduce, Reason: unseen},
		{Name: "MPICH_ALLREDUCE_BLK_SIZE", Numbers: []int{256 << 10, 2 << 20}, Op: collectives.Allreduce, Reason: unseen},
		{Name: "MPICH_ALLTOALL_SHORT_MSG", Numbers: []int{128, 1 << 10, 4 << 10}, Op: collectives.Alltoall, Reason: unseen},
		{Name: "MPICH_ALLTOALL_SYNC_FREQ", Numbers: []int{1, 8, 32}, Op: collectives.Alltoall, MinRanks: 16, Reason: mpi.MovesBytes},
		{Name: "MPICH_ALLGATHER_VSHORT_MSG", Numbers: []int{2 << 10, 64 << 10}, Op: collectives.Allgather, Reason: unseen},
		{Name: "MPICH_BCAST_INTERNODE_RADIX", Numbers: []int{2, 8}, Transport: network, Op: collectives.Bcast, Reason: mpi.RoutesData},
		{Name: "MPICH_BCAST_INTRANODE_RADIX", Numbers: []int{2, 8}, Transport: sharedMemory, Op: collectives.Bcast, MinRanks: 8, Reason: mpi.RoutesData},
		{Name: "MPICH_BCAST_ONLY_TREE", Numbers: []int{0}, Op: collectives.Bcast, Reason: unseen},
		{Name: "MPICH_ALLTOALLV_THROTTLE", Numbers: []int{2, 32}, Op: collectives.Alltoallv, MinRanks: 16, Reason: mpi.MovesBytes},
	},
	MVAPICH2: {
		{Name: "MV2_IBA_EAGER_THRESHOLD", Numbers: []int{64 << 10, 128 << 10}, Transport: network, Reason: mpi.Buffers, Price: "that much memory for a message that waits"},
		{Name: "MV2_VBUF_TOTAL_SIZE", Numbers: []int{64 << 10, 128 << 10}, Transport: network, Reason: mpi.Buffers, Price: "that much locked memory for each buffer"},
		{Name: "MV2_RNDV_PROTOCOL", Words: []string{"RPUT", "RGET"}, Transport: network, Reason: mpi.MovesBytes},
		{Name: "MV2_SMP_EAGERSIZE", Numbers: []int{128 << 10}, Transport: sharedMemory, Reason: mpi.Buffers, NearOnly: true, Price: "that much memory for a message that waits"},
		{Name: "MV2_SMP_USE_CMA", Numbers: []int{0}, Transport: sharedMemory, Reason: mpi.MovesBytes, NearOnly: true, Price: "a second copy of large messages"},
		{Name: "MV2_KNOMIAL_INTER_NODE_FACTOR", Numbers: []int{2, 8}, Transport: network, Op: collectives.Bcast, Reason: mpi.RoutesData},
		{Name: "MV2_USE_SHMEM_ALLREDUCE", Numbers: []int{0}, Transport: sharedMemory, Op: collectives.Allreduce, Reason: unseen},
		{Name: "MV2_ALLTOALL_THROTTLE_FACTOR", Numbers: []int{4, 64}, Op: collectives.Alltoall, MinRanks: 16, Reason: mpi.MovesBytes},
	},
}

func (l Library) Knobs() []tuning.Knob { return mpi.Knobs(l.Knob, rows[l.description.Family]) }

func (Library) Knob(name string) tuning.Knob {
	if knob, isLayers := layers.Knob(name); isLayers {
		return knob
	}
	return tuning.Knob{Name: name, Controls: []string{"$" + name}}
}

func (Library) Deploy(settings tuning.Settings, _ []tuning.Block) (d tuning.Deployment) {
	d.AddKnobs(settings, layers.Premises)
	return d
}

// Nothing is known of what a user's setting leaves standing.
func (Library) Weigh(tuning.Variable, mpi.Situation) mpi.Effect { return mpi.Effect{All: true} }

func (Library) Customary() []tuning.Variable { return nil }
