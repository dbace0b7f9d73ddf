// Package node holds what was measured of a node's memory and threads, as plain
// data. These types are stored as JSON: add fields freely, but change none.
package node

import (
	"time"

	"switchpoint/internal/fit/stats"
)

// Format is the version of a Survey's JSON.
const Format = 1

// A Survey is one node, measured once.
type Survey struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Partition string    `json:"partition"`
	Host      string    `json:"host"`
	Created   time.Time `json:"created"`
	// Fixture says that hwloc described another machine, so nothing was bound.
	Fixture    bool  `json:"fixture"`
	ArrayBytes int64 `json:"array_bytes"`
	// Processors are the host, then each OpenMP target device.
	Processors []Processor `json:"processors"`
	Paths      []Path      `json:"numa"`
	// Caches ascend. Release 1.0.0 did not measure them.
	Caches []WorkingSet `json:"working_sets,omitempty"`
	// Patterns begin with the simplest, which gains are over.
	Patterns []Pattern `json:"task_patterns"`
	// Best is the place of the pattern that suits the node.
	Best  int      `json:"best_pattern"`
	Notes []string `json:"notes"`
}

// Access is the speed of some memory: a triad's by all threads, and a dependent load's by one.
type Access struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	Nanoseconds    float64 `json:"latency_ns"`
}

// A WorkingSet is the speed at which all cores update arrays of their own, and those arrays' bytes together.
type WorkingSet struct {
	Bytes          int64   `json:"bytes"`
	BytesPerSecond float64 `json:"bytes_per_second"`
}

// A Processor is the host or a device.
type Processor struct {
	Name string `json:"name"`
	Access
	Constructs []Construct `json:"constructs"`
	// The rest is for devices.
	LaunchMicros   float64 `json:"launch_us,omitempty"`
	TransferMicros float64 `json:"transfer_us,omitempty"`
	ToDevice       float64 `json:"to_device_bytes_per_second,omitempty"`
	FromDevice     float64 `json:"from_device_bytes_per_second,omitempty"`
}

// A Construct is one of OpenMP's, with nothing in it.
type Construct struct {
	Name   string  `json:"name"`
	Micros float64 `json:"time_us"`
}

// A Path leads from one NUMA domain's cores to one's memory.
type Path struct {
	From int `json:"from"`
	To   int `json:"to"`
	Access
}

// A Pattern is a way to make tasks, and to touch their data first.
type Pattern struct {
	Producers      string     `json:"producers"`
	FirstTouch     string     `json:"first_touch"`
	BytesPerSecond float64    `json:"bytes_per_second"`
	Gain           stats.Gain `json:"gain"`
}
