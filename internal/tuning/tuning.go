// Package tuning holds what a sweep finds, as plain data. These types are
// stored and published as JSON: add fields freely, but change none.
package tuning

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

// Format is the version of a Tuning's JSON.
const Format = 1

// A Tuning is a sweep's immutable result. It shares the sweep's id.
type Tuning struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Partition string    `json:"partition"`
	Library   string    `json:"library"`
	Created   time.Time `json:"created"`
	// Inherited are the MPI settings that were part of the measured default.
	Inherited []Variable `json:"inherited"`
	Results   []Result   `json:"results"`
	// Held says why results that would have become current were staged instead.
	Held Hold `json:"held,omitempty"`
	Cost Cost `json:"cost"`
	// Reach is how many times their nodes the largest layouts may serve.
	Reach float64 `json:"reach,omitempty"`
	// AdvisedSeconds, if set, is the budget with which another sweep would do what this one left undone.
	AdvisedSeconds float64 `json:"advised_budget_seconds,omitempty"`
}

// A Cost is what a sweep took, and of what.
type Cost struct {
	Seconds   float64 `json:"seconds"`
	Launches  int     `json:"launches"`
	Nodes     int     `json:"nodes"`
	Processor string  `json:"processor"`
	// NodeMemory is that of the smallest node.
	NodeMemory int64 `json:"node_memory_bytes,omitempty"`
}

// NodeHours returns the time on all nodes together.
func (c Cost) NodeHours() float64 { return c.Seconds * float64(c.Nodes) / 3600 }

// A Hold keeps a tuning from becoming current until it is promoted.
type Hold string

// The holds.
const (
	Staging Hold = "staging"
	Pin     Hold = "pin"
)

// Result returns what was found for a layout, which may be nothing.
func (t Tuning) Result(layout Layout) Result {
	if i := slices.IndexFunc(t.Results, func(r Result) bool { return r.Layout == layout }); i >= 0 {
		return t.Results[i]
	}
	return Result{Layout: layout}
}

// A Result is what was found for one layout.
type Result struct {
	Layout
	Scope Scope `json:"scope"`
	// Oversubscribed results were measured with more ranks than cores.
	Oversubscribed bool                 `json:"oversubscribed"`
	Levels         []Level              `json:"levels"`
	Crossings      []protocols.Crossing `json:"crossings"`
	// Paths were measured under the knobs that were selected.
	Paths []Path `json:"paths"`
	// Curves are what the rules were selected on, so their gains run high.
	Curves   []Curve   `json:"curves,omitempty"`
	Failures []Failure `json:"failures"`
	Standing Standing  `json:"standing"`
	Notes    []string  `json:"notes"`
	// Merges are the files for a range of rank counts that were verified with this result.
	Merges []Merge `json:"merges,omitempty"`
	Depth  Depth   `json:"depth,omitempty"`
	Pace   Pace    `json:"pace,omitzero"`
	// Affinity is how the ranks lay while they were measured.
	Affinity Affinity `json:"affinity,omitzero"`
	// Screened names the knobs that were tried.
	Screened []string `json:"screened,omitempty"`
	// OverTCP says that messages between its nodes were seen to take TCP.
	OverTCP bool `json:"over_tcp,omitempty"`
}

// A Depth says how much of a layout's result was looked for on that layout.
type Depth string

// The depths. Release 1.0.0 named none, and searched.
const (
	Searched   Depth = "searched"  // all algorithms were in the running
	Carried    Depth = "carried"   // only what held on a like layout was tried
	LimitsOnly Depth = "limits"    // only eager limits and other knobs were tried
	Rechecked  Depth = "rechecked" // only the current result was verified again
)

// A Pace is what a launch takes on a layout. Later sweeps plan by it.
type Pace struct {
	// StartSeconds pass before the first trial, and Seconds until the default has been timed on every held-out cell.
	StartSeconds float64 `json:"start_seconds"`
	Seconds      float64 `json:"seconds"`
}

// Answer says what the result amounts to at a safety level.
func (r Result) Answer(safety collectives.Safety) Answer {
	switch {
	case !r.Level(safety).IsEmpty():
		return Answer{Tuned, Measured, r.Depth}
	case r.Standing == Inconclusive:
		return Unanswered
	}
	return Answer{DefaultBest, Measured, r.Depth}
}

// A Merge is the evidence for one level of files that are merged from several layouts.
type Merge struct {
	Safety collectives.Safety `json:"safety"`
	// Digest names the merged choices.
	Digest string `json:"digest"`
	// Layout is the one that they ran on.
	Layout
	Gain *stats.Gain `json:"gain"`
}

// HasVerified reports whether the sweep verified the merged choices of some digest.
func (t Tuning) HasVerified(digest string) bool {
	return slices.ContainsFunc(t.Results, func(r Result) bool {
		return slices.ContainsFunc(r.Merges, func(m Merge) bool { return m.Digest == digest })
	})
}

// Level returns the result at a safety level.
func (r Result) Level(safety collectives.Safety) Level {
	if i := slices.IndexFunc(r.Levels, func(l Level) bool { return l.Safety == safety }); i >= 0 {
		return r.Levels[i]
	}
	return Level{Safety: safety}
}

// A Path is the models of one transport at one distance.
type Path struct {
	Transport protocols.Transport `json:"transport"`
	Distance  protocols.Distance  `json:"distance"`
	model.Path
}

// A Standing says how a result compares with what was current before it.
type Standing string

// The standings.
const (
	First     Standing = "first"        // nothing was current
	Wider     Standing = "wider"        // it covers more
	Better    Standing = "better"       // it is clearly faster
	Withdraws Standing = "withdraws"    // the current tuning no longer holds up
	NotBetter Standing = "not_better"   // the current tuning stays
	Narrower  Standing = "less_covered" // publishing it would lose coverage
	Holds     Standing = "holds"        // it is the current tuning, verified again
	// Inconclusive results are empty because the time ran out, and not because the default is best.
	Inconclusive Standing = "inconclusive"
)

// Publishes reports whether a result of this standing becomes current.
func (s Standing) Publishes() bool {
	return s != NotBetter && s != Narrower && s != Holds && s != Inconclusive
}

// Choices are everything that a tuning changes for one layout.
type Choices struct {
	Protocols []protocols.Setting `json:"protocols"`
	Rules     collectives.Rules   `json:"rules"`
	// Knobs are the settings that are not eager limits.
	Knobs Settings `json:"knobs,omitempty"`
}

// IsEmpty reports whether the choices are the default.
func (c Choices) IsEmpty() bool { return len(c.Protocols)+len(c.Knobs)+len(c.Rules) == 0 }

// Equal reports whether two sets of choices make the same files.
func (c Choices) Equal(other Choices) bool {
	return slices.Equal(c.Protocols, other.Protocols) && slices.Equal(c.Knobs, other.Knobs) && slices.Equal(c.Rules, other.Rules)
}

// A Level is the choices at one safety level, with the evidence for them.
type Level struct {
	Safety collectives.Safety `json:"safety"`
	Choices
	// Verified is nil for empty choices.
	Verified *Verdict `json:"verified,omitempty"`
}

// A Failure is a candidate that hung, crashed or gave wrong data.
type Failure struct {
	Op    collectives.Op `json:"collective"`
	Bytes int            `json:"bytes"`
	collectives.Candidate
	Cause string `json:"cause"`
}

// appMark parts a partition's name from an application's.
const appMark = " for "

// ForApp returns the name under which an application's tunings on a partition are
// kept, with pins and a history of their own. For "" it is the partition's.
func ForApp(partition, app string) string { return strings.TrimSuffix(partition+appMark+app, appMark) }

// perCallMark follows a partition's name for its tunings that need the chooser.
const perCallMark = " per call"

// ForCalls is ForApp for a partition's tunings that need the chooser.
func ForCalls(partition string) string { return partition + perCallMark }

// IsForCalls reports whether a name is from ForCalls.
func IsForCalls(name string) bool { return name == ForCalls(NodesOf(name)) }

// AppOf returns the application in a name from ForApp, or "".
func AppOf(name string) string {
	_, app, _ := strings.Cut(name, appMark)
	return app
}

// NodesOf returns the partition whose nodes a name from ForApp or ForCalls is about.
func NodesOf(name string) string {
	partition, _, _ := strings.Cut(name, appMark)
	return strings.TrimSuffix(partition, perCallMark)
}

// NewID returns an id that sorts by time, for a sweep or any other result.
func NewID(at time.Time) string {
	return at.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}
