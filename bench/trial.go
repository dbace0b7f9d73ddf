// Package bench builds and runs the embedded C benchmark.
//
// The program executes a list of trials and prints a line for each as it ends,
// so a hang or a crash is pinned on one trial and costs none of the others.
package bench

import (
	"strings"
	"time"

	"switchpoint/collectives"
)

// A Task is what a trial does, and so what its value means.
type Task string

// The tasks.
const (
	Time     Task = "time"     // microseconds for a collective, its data checked
	Messages Task = "messages" // microseconds a message, in PingPong or Window
	Trains   Task = "trains"   // microseconds of Gap or Overhead, from round trips
	Add      Task = "add"      // microseconds to reduce two local buffers
	Eager    Task = "eager"    // the largest eager payload, up to the trial's size
	Blocking Task = "blocking" // the same for a blocking send
	Try      Task = "try"      // 1 if the library refuses a collective, else 0
	Check    Task = "check"    // a collective called with quirks; no value
	Buffered Task = "buffered" // both ends send before they receive; no value
	Digest   Task = "digest"   // a hash of the bits of a floating-point sum
	Health   Task = "health"   // no value, but each rank's Fitness and Fabric
	Traffic  Task = "traffic"  // point-to-point messages of every kind, checked; no value
	OneSided Task = "onesided" // put, get and accumulate, checked; 1 if the library has no window to give
	Flood    Task = "flood"    // rank 0's resident bytes while the peer's messages wait; Calls counts those
	Read     Task = "read"     // a parameter's number, or else a hash of its text; no Calls if there is none
)

// Operations that are measured or checked, but have no rules of their own.
const (
	PingPong    collectives.Op = "pingpong"
	Window      collectives.Op = "window"
	Gap         collectives.Op = "gap"
	Overhead    collectives.Op = "overhead"
	ReduceLocal collectives.Op = "reduce_local"
)

// ReduceScatterBlock is checked even where it is not tuned, since libraries build it from other reductions.
const ReduceScatterBlock = collectives.ReduceScatterBlock

// Reading returns the trial that reads a parameter back on every rank, under the first of some
// names that the library knows. "$NAME" is a variable of the environment. Its sample is Wrong if the ranks disagree.
func Reading(names ...string) Trial {
	return Trial{Task: Read, Op: collectives.Op(strings.Join(names, ","))}
}

// WordBytes is the size of the elements that collectives are called with.
// Their sizes must be multiples of it.
const WordBytes = 8

// A Trial is one measurement or check.
type Trial struct {
	Task      Task
	Op        collectives.Op
	Bytes     int
	Candidate collectives.Candidate
	// Peer is rank 0's partner for messages and for the distance probe, or 0.
	Peer   int
	Quirks Quirks
	// Slice is the time to spend on repeating the call.
	Slice time.Duration
	// Limit is the time after which the trial counts as hung.
	Limit time.Duration
	// NearLimit is the round trip in nanoseconds from which cores count as far.
	// Zero stands for 180. CalibrateNearLimit finds one that suits the machine.
	NearLimit float64 `json:",omitzero"`
}

// A Sample is a finished trial.
type Sample struct {
	Trial
	Wrong bool
	Value float64
	Calls int
	// TripBefore and TripAfter are a cache line's round trip between rank 0 and
	// the peer in nanoseconds, or 0 where it could not be measured. They are 0 for a
	// collective over several hosts too, since one pair of cores says nothing of it.
	TripBefore, TripAfter float64
	// Wall is what the trial cost, checks and warm-up included.
	Wall time.Duration
}

// A Rank is where one process ran.
type Rank struct {
	Host string `json:"host"`
	// Kernel is the same for hosts that are containers on one machine.
	Kernel string `json:"kernel"`
	// Cores is the rank's binding.
	Cores       []int  `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes"`
	Processor   string `json:"processor"`
	// Sockets is how many its cores lie on, or 0 if that is not known.
	Sockets int `json:"sockets,omitempty"`
}

// A Fitness is the seconds that a rank takes for a fixed sum, and for a round
// trip to the quicker of its two neighbours.
type Fitness struct{ Work, Link float64 }

// A Failure is why a launch ended early.
type Failure string

// The failures.
const (
	Hung    Failure = "hung"
	Crashed Failure = "crashed"
)

// A Launch is one run of the benchmark.
type Launch struct {
	// Ranks is empty if the program never started.
	Ranks   []Rank
	Fitness []Fitness
	Fabrics []Fabric `json:",omitempty"`
	// Samples are those of the first trials, in order.
	Samples []Sample
	// Failure, if set, belongs to the first trial without a sample.
	Failure Failure
	// Messages is what the launcher and the library printed: all of its end, and the rest without repeats.
	Messages string
	// Overhead is the part of Duration that went on starting and ending.
	Duration, Overhead time.Duration
}
