// Package profile holds what one run of an application did, as plain data. These
// types are stored as JSON: add fields freely, but change none.
package profile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"switchpoint/internal/tuning"
)

// Format is the version of a Profile's JSON.
const Format = 1

// A Profile is a run, and what was run.
type Profile struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Partition string    `json:"partition"`
	Family    string    `json:"family"`
	Library   string    `json:"library"`
	Created   time.Time `json:"created"`
	Command   []string  `json:"command"`
	// Program is the command from the program on, if it begins with a launcher.
	Program    []string `json:"program,omitempty"`
	Directory  string   `json:"directory"`
	Parameters Setting  `json:"parameters"`
	// Tuning is empty for the default.
	Tuning   string `json:"tuning"`
	ExitCode int    `json:"exit_code"`
	Run
}

// A Run is what the ranks recorded. Counts, bytes and times are sums over them.
type Run struct {
	tuning.Layout
	Oversubscribed bool `json:"oversubscribed"`
	// Machines are fewer than the nodes where those are containers on one. Processors are one machine's.
	// ResidentBytes is how far the ranks' peak memory grew after MPI_Init. Release 1.0.0 recorded none of the three.
	Machines      int   `json:"machines,omitempty"`
	Processors    int   `json:"processors,omitempty"`
	ResidentBytes int64 `json:"resident_bytes,omitempty"`
	// Seconds is the slowest rank's, from the end of MPI_Init to MPI_Finalize.
	Seconds float64          `json:"seconds"`
	Calls   map[string]*Call `json:"calls"`
	// Functions are sampled outside MPI, and the costliest comes first.
	Functions []Function `json:"functions"`
	// Traffic is of point-to-point sends and of alltoallv.
	Traffic []Flow `json:"traffic"`
	// Swaps counts the sends to the rank that a receive had just been posted for.
	Swaps int64 `json:"swaps,omitempty"`
	// BusiestLinkBytes is the most of the traffic that one node sent to others, or received from them.
	BusiestLinkBytes int64 `json:"busiest_link_bytes,omitempty"`
	// LeastInMPI is the seconds of the rank that was least in MPI. Release 1.0.0 did not record it.
	LeastInMPI *float64 `json:"least_in_mpi_seconds,omitempty"`
	Ops        []string `json:"reduction_ops"`
	Datatypes  []string `json:"datatypes"`
	// BeyondFast says which of the fast level's assumptions the run broke.
	BeyondFast []string `json:"beyond_fast"`
	// OpenMP is nil for a program that does not use it.
	OpenMP *OpenMP `json:"openmp,omitempty"`
}

// InMPI returns the seconds that a rank spent in MPI, on average.
func (r Run) InMPI() (seconds float64) {
	for _, call := range r.Calls {
		seconds += call.Seconds / float64(r.Ranks)
	}
	return seconds
}

// ByTime returns the names of the calls, the costliest first.
func (r Run) ByTime() []string {
	return slices.SortedFunc(maps.Keys(r.Calls), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Calls[b].Seconds, r.Calls[a].Seconds), cmp.Compare(a, b))
	})
}

// A Function is one of the program's own, with the processor time spent in it
// and not in what it calls.
type Function struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// A Flow is what one rank sent to another.
type Flow struct {
	Src      int   `json:"src"`
	Dst      int   `json:"dst"`
	Bytes    int64 `json:"bytes"`
	Messages int64 `json:"messages"`
}

// Compare orders flows by their source, and then their destination.
func (f Flow) Compare(other Flow) int { return cmp.Or(f.Src-other.Src, f.Dst-other.Dst) }
