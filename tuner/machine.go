package tuner

import (
	"context"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Phase is a step of the sweep.
type Phase string

// The phases, in order. Most launches run under the very files that their
// choices would be published as; the exceptions are noted.
const (
	Pilot    Phase = "pilot"
	Curves   Phase = "protocol curves"
	Limits   Phase = "eager limits"
	Paths    Phase = "network models"
	Reach    Phase = "rule reach" // calls that the rules cover must be refused
	Race     Phase = "race"       // each trial forces its own candidate
	Confirm  Phase = "confirm"    // likewise
	Verify   Phase = "verify"
	Checking Phase = "correctness"
	Compare  Phase = "compare" // a Duel's, whose machines bring their own settings
)

// A Request asks for one launch.
type Request struct {
	Phase   Phase
	Layout  tuning.Layout
	Choices tuning.Choices
	Trials  []bench.Trial
	// StopAfter is the time after which no further trial may begin.
	StopAfter time.Duration
}

// A Machine makes launches: real, recorded or simulated.
//
// The durations of its launches are the sweep's only clock, and the plan's seed
// its only randomness. Given the same answers a sweep asks the same questions,
// which is how an interrupted one resumes.
type Machine interface {
	// Launch reports hangs and crashes in its result. An error ends the sweep.
	Launch(context.Context, Request) (bench.Launch, error)
}

// A Library says what there is to tune.
type Library interface {
	// EagerLimit returns a transport's limit in force, or 0 if it has none.
	EagerLimit(protocols.Transport) int
	// Offers returns the candidates for a collective on a rank count.
	Offers(op collectives.Op, ranks int) []collectives.Offer
	// Obstacle says why rules had no effect, from a Reach launch's messages.
	Obstacle(messages string) string
}
