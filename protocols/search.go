package protocols

import (
	"math/bits"
	"slices"
)

// headerRoom is added to each limit so that a message of exactly a power of
// two, the commonest kind, still fits beside the library's header.
const headerRoom = 128

// What is assumed of far cores, where only near ones were measured.
const (
	// farCopyCost is how many times longer a copy through shared memory takes per byte.
	// It was 3 on AMD chiplets. A rendezvous's single copy costs the same at both.
	farCopyCost = 3
	// farHandshakeMicros is what a rendezvous's further cache-line trips add.
	farHandshakeMicros = 1
)

// A Search bounds the eager limits that may be tried on a transport.
type Search struct {
	Transport    Transport
	Layer        string
	DefaultLimit int
	// Buffered is the largest payload that any kind of send gets rid of by default
	// without waiting for its receive.
	Buffered int
	// MaxEager caps the limit, and with it the memory for unexpected messages.
	MaxEager int
	// MaxBytes is the largest message measured. No larger one is made eager.
	MaxBytes int
	// MaxLoss is the fraction of its speed that a message may lose.
	MaxLoss float64
	// AllowLower admits limits under the default, which can deadlock programs.
	AllowLower bool
	// AssumeFar guards against far cores even if none were seen.
	AssumeFar bool
}

// At returns the setting of a limit.
func (s Search) At(limit int) Setting { return Setting{s.Transport, limit, s.DefaultLimit, s.Layer} }

// Ladder returns the limits to consider, ascending.
func (s Search) Ladder() []Setting {
	var ladder []Setting
	first := 1 << bits.Len(uint(s.DefaultLimit))
	if s.AllowLower {
		first = max(first/8, 2*headerRoom)
	}
	for payload := first; payload <= min(s.MaxBytes, s.MaxEager); payload *= 2 {
		if limit := s.At(min(payload+headerRoom, s.MaxEager)); payload != s.DefaultLimit && (s.AllowLower || limit.EagerLimit > s.Buffered) {
			ladder = append(ladder, limit)
		}
	}
	return ladder
}

// Promising returns the limits of the ladder at which no curve predicts that
// the largest eager message loses more than MaxLoss against a rendezvous.
func (s Search) Promising(crossings []Crossing) []Setting {
	sawFar := slices.ContainsFunc(crossings, func(c Crossing) bool { return c.Distance == Far })
	return slices.DeleteFunc(s.Ladder(), func(limit Setting) bool {
		return limit.EagerLimit > s.DefaultLimit && slices.ContainsFunc(crossings, func(c Crossing) bool {
			eager, rendezvous := c.Eager, c.Rendezvous
			if s.AssumeFar && !sawFar && c.Distance == Near {
				eager.Beta *= farCopyCost
				rendezvous.Alpha += farHandshakeMicros
			}
			return rendezvous.Micros(limit.EagerLimit)/eager.Micros(limit.EagerLimit) < 1-s.MaxLoss
		})
	})
}

// Helps reports whether some curve predicts a clear gain for the messages that
// a limit makes eager beyond the limit below it.
func Helps(limit Setting, crossings []Crossing) bool {
	const clearGain = 1.1
	typical := limit.EagerLimit * 3 / 4
	return slices.ContainsFunc(crossings, func(c Crossing) bool {
		return c.Rendezvous.Micros(typical) > clearGain*c.Eager.Micros(typical)
	})
}
