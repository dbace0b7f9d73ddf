package tuner

import (
	"context"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/protocols"
)

// A Phase is a step of the sweep.
type Phase string

// The phases, in order. Most launches run under the very files that their
// choices would be published as; the exceptions are noted.
const (
	Pilot       Phase = "pilot"
	Probe       Phase = "eager probe"
	Curves      Phase = "protocol curves"
	ReadBack    Phase = "reading knobs back"
	Screen      Phase = "screening knobs"
	Limits      Phase = "eager limits" // the proof of those, and of other knobs
	Paths       Phase = "network models"
	Reach       Phase = "rule reach" // calls that the rules cover must be refused
	Race        Phase = "race"       // each trial forces its own candidate
	Confirm     Phase = "confirm"    // likewise
	Verify      Phase = "verify"
	Checking    Phase = "correctness"
	Flooding    Phase = "flooding a receiver"
	Disturbance Phase = "side by side" // the default, alone and beside other layouts
	Control     Phase = "control"      // the default, to tell the site's faults from a candidate's
	Compare     Phase = "compare"      // a Comparison's, whose machines bring their own settings
)

// A Request asks for one launch.
type Request struct {
	Phase  Phase
	Layout Layout
	// FirstNode is the first of the hosts that the layout takes. Launches on other hosts may run at the same time.
	FirstNode int `json:",omitempty"`
	Choices   Choices
	// Blocks, if set, are deployed in place of the choices' rules, which are the layout's among them.
	Blocks []Block `json:",omitempty"`
	Trials []bench.Trial
	// Replay is the plan's.
	Replay bench.Replay `json:",omitempty"`
	// StopAfter is the time after which no further trial may begin.
	StopAfter time.Duration
}

func (r Request) isDefault() bool { return r.Choices.IsEmpty() && r.Blocks == nil }

// A Machine makes launches: real, recorded or simulated.
//
// The durations of its launches are the sweep's only clock, and the plan's seed
// its only randomness. Given the same answers a sweep asks the same questions,
// which is how an interrupted one resumes.
type Machine interface {
	// Launch reports hangs and crashes in its result. An error ends the sweep. Only
	// under a plan with Nodes is it called by several goroutines at once.
	Launch(context.Context, Request) (bench.Launch, error)
}

// A Library says what there is to tune.
type Library interface {
	// Limits returns those of the layers that may carry a transport. Probing
	// tells which one does.
	Limits(protocols.Transport) []protocols.Limit
	// Offers returns the candidates for a collective on a layout.
	Offers(collectives.Op, Layout) []collectives.Offer
	// Obstacle says why rules would not decide a collective, or "" if they would,
	// given whether a Reach launch refused it and what that printed. It also
	// returns any candidates that get around the obstacle.
	Obstacle(op collectives.Op, refused bool, messages string) (string, []collectives.Offer)
	// Touched returns the other collectives whose calls a rule may change.
	Touched(collectives.Rule) []collectives.Op
	// Mishandles reports whether the default is known to crash on a check, or to
	// damage memory and so spoil the checks after it.
	Mishandles(check bench.Trial, ranks int) bool
}
