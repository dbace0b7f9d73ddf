// Package ucx tunes the rendezvous threshold of UCX, under any MPI library.
package ucx

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// Layer names UCX in limits and settings.
const Layer = "ucx"

// thresholds is a description's parameter: how many UCX has, if it is there.
const thresholds = "ucx thresholds"

func isUCX(object string) bool { return strings.HasPrefix(filepath.Base(object), "libucp.") }

// Describe returns parameters for the UCX among a library's objects, if any.
func Describe(objects []string) []tuning.Variable {
	i := slices.IndexFunc(objects, isUCX)
	if i < 0 {
		return nil
	}
	// The help text of the option that came with 1.17. Only the object is sure to be installed.
	count := "1"
	if object, _ := mpi.Constants(objects[i]); bytes.Contains(object, []byte("threshold for intra-node communication")) {
		count = "2"
	}
	return []tuning.Variable{{Name: thresholds, Value: count}}
}

// Limits returns UCX's limit, if the library has UCX.
func Limits(library mpi.Description) []protocols.Limit {
	if count := library.Number(thresholds); count > 0 {
		return []protocols.Limit{{Layer: Layer, Shared: count == 1}}
	}
	return nil
}

// Group returns the variable for those of some settings that are UCX's.
func Group(library mpi.Description, settings []protocols.Setting) (tuning.Group, bool) {
	within, between, highest := "auto", "auto", 0
	for _, s := range settings {
		if s.Layer != Layer {
			continue
		}
		if highest = max(highest, s.EagerLimit); s.Transport == protocols.SharedMemory {
			within = strconv.Itoa(s.EagerLimit)
		} else {
			between = strconv.Itoa(s.EagerLimit)
		}
	}
	value := strconv.Itoa(highest)
	if library.Number(thresholds) > 1 {
		value = fmt.Sprintf("intra:%s,inter:%s", within, between)
	}
	return tuning.Group{
		Name: "UCX rendezvous threshold", Variables: []tuning.Variable{{Name: "UCX_RNDV_THRESH", Value: value}},
		// These move the default's limits, which the threshold was chosen to stay above.
		Premises: []string{"UCX_RNDV_*", "UCX_TLS", "UCX_NET_DEVICES", "UCX_PROTO*"},
	}, highest > 0
}
