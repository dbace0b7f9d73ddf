package sweep

import (
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/ofi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/tuner"
)

// Fabrics returns how each host's messages travelled in the survey. One host alone has sent none.
func (m *Machine) Fabrics() map[string]bench.Fabric { return m.health.Fabrics }

func (m *Machine) fabric() bench.Fabric { return m.health.Fabrics[m.Hosts[0].Name] }

// knobs returns the library's. Where libfabric carries the messages, its provider's take the place of UCX's.
func (m *Machine) knobs() []tuning.Knob {
	if !m.fabric().IsLibfabric() {
		return m.Library.Knobs()
	}
	return append(ofi.Knobs(m.fabric().Provider), slices.DeleteFunc(m.Library.Knobs(), func(k tuning.Knob) bool { return k.Layer == layers.UCX })...)
}

// tunable returns the library as the tuner is to see it.
func (m *Machine) tunable() tuner.Library {
	if m.fabric().IsLibfabric() {
		return withoutUCX{m.Library}
	}
	return m.Library
}

// withoutUCX is a library whose UCX is idle. The tuner would take libfabric's eager limit for that one's.
type withoutUCX struct{ tuner.Library }

func (l withoutUCX) Limits(transport protocols.Transport) []protocols.Limit {
	return slices.DeleteFunc(l.Library.Limits(transport), func(limit protocols.Limit) bool { return limit.Layer == layers.UCX })
}
