package ucx

import (
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// Prefix begins the names of UCX's variables.
const Prefix = "UCX_"

var rows = []mpi.Row{
	{Name: "UCX_RNDV_SCHEME", Words: []string{"get_zcopy", "put_zcopy"}, Reason: mpi.MovesBytes},
	{Name: "UCX_ZCOPY_THRESH", Numbers: []int{16 << 10, 256 << 10}, Reason: mpi.MovesBytes},
	// With segments over 64 KiB, UCX under MPICH 4.0 hangs.
	{Name: "UCX_MM_SEG_SIZE", Numbers: []int{16<<10 + 64, 32<<10 + 64}, Transport: protocols.SharedMemory, Reason: mpi.Buffers, Price: "512 times as much memory for each rank"},
	{Name: "UCX_MM_FIFO_SIZE", Numbers: []int{128, 1024}, Transport: protocols.SharedMemory, Reason: mpi.Buffers, Price: "a shared segment for each entry"},
	{Name: "UCX_MAX_RNDV_RAILS", Numbers: []int{1, 4}, Transport: protocols.Network, Reason: mpi.MovesBytes},
	{Name: "UCX_TCP_TX_SEG_SIZE", Numbers: []int{32 << 10, 64 << 10}, Transport: protocols.Network, Reason: mpi.Buffers, Memory: 1},
	{Name: "UCX_TCP_SNDBUF", Numbers: []int{4 << 20}, Transport: protocols.Network, Reason: mpi.Buffers, Memory: 1},
}

// Knobs returns UCX's, if the library has it.
func Knobs(library mpi.Description) []tuning.Knob {
	if len(Limits(library)) == 0 {
		return nil
	}
	return mpi.Knobs(Knob, rows)
}

// Knob returns one of UCX's variables. Those for all shared-memory transports read back under each one's name.
func Knob(name string) tuning.Knob {
	return tuning.Knob{Name: name, Layer: Layer, Controls: []string{strings.Replace(name, "UCX_MM_", "UCX_POSIX_", 1)}}
}
