// Package ofi tunes the protocols of libfabric's providers, under any MPI library.
package ofi

import (
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// Layer names libfabric in knobs, and Prefix begins the names of its variables.
const (
	Layer  = "ofi"
	Prefix = "FI_"
)

// providers has each one's knobs. Thresholds only rise from their defaults, so that no send starts to wait.
var providers = map[string][]mpi.Row{
	"ofi_rxm": {
		{Name: "FI_OFI_RXM_SAR_LIMIT", Numbers: []int{512 << 10, 1 << 20}, Reason: mpi.Buffers, Price: "that much memory for a message that waits"},
		{Name: "FI_OFI_RXM_BUFFER_SIZE", Numbers: []int{32 << 10, 64 << 10}, Reason: mpi.Buffers, Price: "a buffer of that size for each entry of the queues"},
		{Name: "FI_OFI_RXM_USE_RNDV_WRITE", Numbers: []int{1}, Reason: mpi.MovesBytes},
	},
	"tcp": {
		{Name: "FI_TCP_STAGING_SBUF_SIZE", Numbers: []int{64 << 10}, Reason: mpi.Buffers, Memory: 1},
		{Name: "FI_TCP_PREFETCH_RBUF_SIZE", Numbers: []int{64 << 10}, Reason: mpi.Buffers, Memory: 1},
	},
	"cxi": {
		{Name: "FI_CXI_RDZV_THRESHOLD", Numbers: []int{32 << 10, 128 << 10}, Reason: mpi.Buffers, Price: "that much overflow space for a message that waits", Untested: true},
		{Name: "FI_CXI_RDZV_EAGER_SIZE", Numbers: []int{8 << 10}, Reason: mpi.MovesBytes, Untested: true},
	},
	"efa": {
		{Name: "FI_EFA_INTER_MAX_MEDIUM_MESSAGE_SIZE", Numbers: []int{128 << 10, 256 << 10}, Reason: mpi.Buffers, Price: "that much memory for a message that waits", Untested: true},
		{Name: "FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", Numbers: []int{4 << 20}, Reason: mpi.MovesBytes, Untested: true},
	},
	"opx": {
		{Name: "FI_OPX_RZV_MIN_PAYLOAD_BYTES", Numbers: []int{32 << 10, 64 << 10}, Reason: mpi.Buffers, Price: "that much memory for a message that waits", Untested: true},
		{Name: "FI_OPX_SDMA_MIN_PAYLOAD_BYTES", Numbers: []int{8 << 10, 64 << 10}, Reason: mpi.MovesBytes, Untested: true},
	},
	// Its protocols are those of the PSM2 library, which libfabric does not list.
	"psm2": {
		{Name: "PSM2_MQ_RNDV_HFI_THRESH", Numbers: []int{128 << 10, 256 << 10}, Reason: mpi.Buffers, Price: "that much memory for a message that waits", Untested: true},
	},
}

// Owns reports whether a variable is libfabric's, or that of a library below it.
func Owns(name string) bool {
	return strings.HasPrefix(name, Prefix) || strings.HasPrefix(name, "PSM2_")
}

// Knobs returns those of a provider such as "tcp;ofi_rxm", the upper layer's first.
func Knobs(provider string) (knobs []tuning.Knob) {
	for _, name := range slices.Backward(strings.Split(provider, ";")) {
		for _, knob := range mpi.Knobs(Knob, providers[name]) {
			knob.Transport = protocols.Network
			knobs = append(knobs, knob)
		}
	}
	return knobs
}

// Knob returns a variable that Owns.
func Knob(name string) tuning.Knob {
	if !strings.HasPrefix(name, Prefix) {
		return tuning.Knob{Name: name, Layer: Layer, Controls: []string{"$" + name}}
	}
	return tuning.Knob{Name: name, Layer: Layer, Controls: []string{name}}
}
