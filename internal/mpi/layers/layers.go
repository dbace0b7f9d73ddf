// Package layers knows the variables of what carries an MPI library's messages: UCX and libfabric.
// They are the same under every library.
package layers

import (
	"strings"

	"switchpoint/internal/mpi/ofi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
)

// UCX names that layer in knobs and limits.
const UCX = ucx.Layer

// Prefixes begin their names.
var Prefixes = []string{ucx.Prefix, ofi.Prefix, "PSM2_"}

// Knob returns a variable, if it is a layer's.
func Knob(name string) (tuning.Knob, bool) {
	if ofi.Owns(name) {
		return ofi.Knob(name), true
	}
	return ucx.Knob(name), strings.HasPrefix(name, ucx.Prefix)
}

// Owns reports whether a variable is a layer's.
func Owns(name string) bool {
	_, isOwn := Knob(name)
	return isOwn
}

// Premises returns the variables that a layer's own may depend on.
func Premises(name string) []string {
	if ofi.Owns(name) {
		return []string{name, "FI_PROVIDER"}
	}
	return []string{name}
}
