package ucx

import (
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// defaults are UCX's own, in every version.
var defaults = []tuning.Variable{
	{Name: "UCX_RNDV_THRESH", Value: "auto"}, {Name: "UCX_RNDV_SCHEME", Value: "auto"},
	{Name: "UCX_TLS", Value: "all"}, {Name: "UCX_NET_DEVICES", Value: "all"},
}

// Customary returns the settings of UCX that may be harmless.
func Customary() []tuning.Variable {
	return append(slices.Clone(defaults), tuning.Variable{Name: "UCX_PROTO_INFO", Value: "y"})
}

// IsHarmless reports whether a setting leaves UCX as the tuning was measured on it.
func IsHarmless(setting tuning.Variable, library mpi.Description, s mpi.Situation) bool {
	if strings.HasPrefix(setting.Name, "UCX_PROTO_INFO") { // it only prints
		return true
	}
	measured, isKnown := s.Measured(setting.Name)
	if !isKnown && !siteMaySet(setting.Name, library) {
		measured, isKnown = mpi.Lookup(defaults, setting.Name)
	}
	return isKnown && setting.Value == measured
}

func siteMaySet(name string, library mpi.Description) bool {
	return slices.ContainsFunc(library.Parts, func(part mpi.Part) bool {
		if filepath.Base(part.Path) != settingsFile || part.Hash == "" {
			return false
		}
		lines := mpi.ReadSettings(part.Path)
		return len(lines) == 0 || slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name) })
	})
}
