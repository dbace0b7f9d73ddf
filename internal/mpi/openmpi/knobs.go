package openmpi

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

const network, sharedMemory = protocols.Network, protocols.SharedMemory

// links has no row. With several, Open MPI 4.1 hangs on some patterns of messages, and on far more once they go without put.
const links = "btl_tcp_links"

// rows use 5.0's names for shared memory.
var rows = []mpi.Row{
	// Without put, a large message needs one handshake and not one for each piece, which would queue behind the peer's own data.
	{Name: "btl_tcp_flags", Words: []string{"send,inplace"}, Transport: network, Reason: mpi.MovesBytes, Clash: links},
	{Name: "btl_tcp_sndbuf", Numbers: []int{1 << 20, 4 << 20}, Transport: network, Reason: mpi.Buffers, Memory: 1},
	{Name: "btl_tcp_max_send_size", Numbers: []int{512 << 10, 2 << 20}, Transport: network, Reason: mpi.MovesBytes, Memory: 1},
	{Name: "btl_sm_fbox_size", Numbers: []int{16 << 10, 64 << 10}, Transport: sharedMemory, Reason: mpi.Buffers, Memory: 1},
	// 4.1 keeps its single copy: without it, MPI_Win_create fails in Debian's build.
	{Name: "smsc", Words: []string{"^cma,knem,xpmem"}, Transport: sharedMemory, Reason: mpi.MovesBytes, NearOnly: true, Price: "a second copy of large messages"},
	{Name: "btl_tcp_rcvbuf", Numbers: []int{1 << 20, 4 << 20}, Transport: network, Reason: mpi.Buffers, Memory: 1},
	{Name: "btl_sm_max_inline_send", Numbers: []int{1 << 10}, Transport: sharedMemory, Reason: mpi.MovesBytes},
	{Name: "coll_tuned_alltoall_algorithm_max_requests", Numbers: []int{4, 16, 64}, Op: collectives.Alltoall, MinRanks: 8, Reason: mpi.MovesBytes},
	{Name: "coll_tuned_bcast_algorithm_knomial_radix", Numbers: []int{2, 8}, Op: collectives.Bcast, MinRanks: 8, Reason: mpi.RoutesData},
	{Name: "btl_sm_fbox_max", Numbers: []int{128}, Transport: sharedMemory, MinRanks: 34, Reason: mpi.Buffers, Price: "a fast box for more peers, each of them polled"},
	{Name: "btl_sm_max_send_size", Numbers: []int{128 << 10}, Transport: sharedMemory, Reason: mpi.MovesBytes, Memory: 1},
	{Name: "btl_tcp_rdma_pipeline_send_length", Numbers: []int{1 << 20}, Transport: network, Reason: mpi.MovesBytes, Clash: links},
	{Name: "btl_tcp_endpoint_cache", Numbers: []int{256 << 10}, Transport: network, Reason: mpi.Buffers, Memory: 1},
	{Name: "pml_ob1_send_pipeline_depth", Numbers: []int{8}, Transport: network, Reason: mpi.Buffers},
	{Name: "btl_sm_fbox_threshold", Numbers: []int{2}, Transport: sharedMemory, Reason: mpi.Buffers},
	{Name: "btl_sm_segment_size", Numbers: []int{64 << 20}, Transport: sharedMemory, Reason: mpi.Buffers, Price: "up to 64 MiB of shared memory for each rank"},
	{Name: "mpi_yield_when_idle", Numbers: []int{1}, Reason: mpi.Waits},
	{Name: "btl_tcp_progress_thread", Numbers: []int{1}, Transport: network, Reason: mpi.StartsAThread},
}

// What the site's files set is its own choice, and stays.
func (l Library) Knobs() []tuning.Knob {
	site, _ := l.siteSettings()
	return slices.DeleteFunc(append(mpi.Knobs(l.Knob, rows), ucx.Knobs(l.description)...), func(k tuning.Knob) bool {
		_, isSet := mpi.Lookup(site, k.Name)
		_, clashes := mpi.Lookup(site, k.Clash)
		return isSet || clashes
	})
}

func (l Library) Knob(name string) tuning.Knob {
	if knob, isLayers := layers.Knob(name); isLayers {
		return knob
	}
	name = strings.TrimPrefix(name, envPrefix)
	for _, spelling := range []string{"btl_sm_", "btl_vader_"} {
		name = strings.Replace(name, spelling, l.btl(sharedMemory), 1)
	}
	return tuning.Knob{Name: envPrefix + name, Controls: []string{name}}
}

func (l Library) knobPremises(name string) []string {
	parameter, isOwn := strings.CutPrefix(name, envPrefix)
	if !isOwn {
		return layers.Premises(name)
	}
	premises := slices.Compact(l.spellings(parameter))
	if i := slices.IndexFunc(rows, func(row mpi.Row) bool { return row.Name == parameter && row.Clash != "" }); i >= 0 {
		premises = append(premises, envPrefix+rows[i].Clash)
	}
	return premises
}
