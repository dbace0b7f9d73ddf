// Package protocols models the eager and rendezvous protocols, and says which
// eager limits are worth measuring.
//
// An eager message is copied out at once. A rendezvous first waits for the
// receiver, which costs a round trip but may save a copy, so it wins from some
// size on. That size depends on how far apart the two cores are.
package protocols

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/fit/model"
)

// A Transport carries messages, and has an eager limit of its own.
type Transport string

// The transports.
const (
	SharedMemory Transport = "shared_memory"
	Network      Transport = "network"
)

// LimitName returns what people call the transport's eager limit.
func (t Transport) LimitName() string {
	return strings.ReplaceAll(string(t), "_", "-") + " eager limit"
}

// A Distance is how far apart two ranks are. Times taken at different
// distances must never be compared.
type Distance string

// The distances. Unknown stands for ranks that have no neighbour on their
// host, or that share a core with it.
const (
	Unknown Distance = "unknown"
	Near    Distance = "near"
	Far     Distance = "far"
	Remote  Distance = "remote"
)

// A Limit is the eager limit of one of the layers that may carry a transport.
type Limit struct {
	// Layer is empty for the library's own.
	Layer string
	// Bytes is 0 where the layer chooses it as it runs, and not always the same
	// for blocking sends as for others.
	Bytes int
	// Shared says that one value serves both transports.
	Shared bool
}

// A Setting moves one transport's eager limit. Limits count the library's
// header, as its parameters do.
type Setting struct {
	Transport    Transport `json:"transport"`
	EagerLimit   int       `json:"eager_limit"`
	DefaultLimit int       `json:"default_limit"`
	Layer        string    `json:"layer,omitempty"`
}

// MemoryFactor is how much more memory an unexpected message may take.
func (s Setting) MemoryFactor() float64 { return float64(s.EagerLimit) / float64(s.DefaultLimit) }

// Moves reports whether the setting changes the protocol of a message.
func (s Setting) Moves(bytes int) bool { return s.MovesAny(bytes, bytes) }

// MovesAny reports whether the setting changes the protocol of any message in a range of sizes.
func (s Setting) MovesAny(smallest, largest int) bool {
	return max(min(s.EagerLimit, s.DefaultLimit), smallest) < min(max(s.EagerLimit, s.DefaultLimit), largest+1)
}

// A Crossing holds both protocols' curves for one pattern at one distance.
type Crossing struct {
	Transport Transport `json:"transport"`
	Distance  Distance  `json:"distance"`
	Pattern   string    `json:"pattern"`
	// DefaultPayload is the largest message that the default sends eagerly.
	DefaultPayload int           `json:"default_payload"`
	Eager          model.Hockney `json:"eager"`
	Rendezvous     model.Hockney `json:"rendezvous"`
	// Bytes is where rendezvous overtakes eager, or 0 if it never does.
	Bytes int `json:"crossing_bytes"`
	// Error is the larger of the two fits' mean relative errors.
	Error float64 `json:"fit_error"`
	// The points are all that were measured, even those too large to be fitted.
	EagerPoints      []model.Point `json:"eager_points"`
	RendezvousPoints []model.Point `json:"rendezvous_points"`
}

// Fit fills in the curves and their crossing. Caches bend the curves at large
// sizes, so a second fit leaves out what lies far beyond the first one's crossing.
func (c *Crossing) Fit(eager, rendezvous []model.Point) error {
	const reach = 8
	c.EagerPoints, c.RendezvousPoints = eager, rendezvous
	if err := c.fit(eager, rendezvous); err != nil || c.Bytes == 0 {
		return err
	}
	end := reach * max(c.Bytes, c.DefaultPayload)
	beyond := func(p model.Point) bool { return p.Bytes > end }
	if local := *c; local.fit(slices.DeleteFunc(slices.Clone(eager), beyond), slices.DeleteFunc(slices.Clone(rendezvous), beyond)) == nil {
		*c = local
	}
	return nil
}

func (c *Crossing) fit(eager, rendezvous []model.Point) (err error) {
	if c.Eager, err = model.FitHockney(eager); err != nil {
		return fmt.Errorf("eager protocol: %w", err)
	}
	if c.Rendezvous, err = model.FitHockney(rendezvous); err != nil {
		return fmt.Errorf("rendezvous protocol: %w", err)
	}
	c.Bytes, _ = c.Eager.Overtaken(c.Rendezvous)
	c.Error = max(c.Eager.MeanError(eager), c.Rendezvous.MeanError(rendezvous))
	return nil
}

// The fitted lines of a Crossing, and their data.
type (
	Hockney = model.Hockney
	Point   = model.Point
	Costs   = model.Network
)

// Differences returns the steps from one list of settings to another. Each is a
// setting whose default is the first list's limit.
func Differences(from, to []Setting) (steps []Setting) {
	for _, setting := range slices.Concat(from, to) {
		limitIn := func(settings []Setting) int {
			if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Transport == setting.Transport }); i >= 0 {
				return settings[i].EagerLimit
			}
			return setting.DefaultLimit
		}
		step := Setting{Transport: setting.Transport, DefaultLimit: limitIn(from), EagerLimit: limitIn(to)}
		if step.DefaultLimit != step.EagerLimit && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return steps
}
