package bench

import (
	"slices"
	"strings"

	"switchpoint/collectives"
)

// Quirks are the legal but unusual ways in which a check calls a collective.
type Quirks uint

// The quirks, as src/check.h describes them.
const (
	InPlace Quirks = 1 << iota
	LastRoot
	Noncommutative
	Gaps
	MixedTypes
	Ignored
	NullHandles
	Uneven
	Subset
	LeadingGap
)

func (q Quirks) String() string {
	var set []string
	for bit, name := range []string{
		"MPI_IN_PLACE", "the last rank as root", "a non-commutative op", "a datatype with gaps", "mixed datatypes",
		"ignored arguments that differ", "0 for ignored datatypes", "uneven counts", "a sub-communicator", "a gap at its start",
	} {
		if q&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	if len(set) == 0 {
		return "plain arguments"
	}
	return strings.Join(set, ", ")
}

// beyondFast are the quirks that the fast level assumes programs do not have.
const beyondFast = Noncommutative | MixedTypes | Ignored | NullHandles | Uneven

// MessageChecks returns the correctness program's trials for point-to-point and one-sided messages up to a size.
func MessageChecks(bytes int) []Trial {
	return []Trial{
		{Task: Traffic, Op: "send", Bytes: bytes}, {Task: Traffic, Op: "send", Bytes: bytes, Quirks: Gaps | LeadingGap},
		{Task: OneSided, Op: "put", Bytes: bytes},
	}
}

// Checks returns the correctness program's trials for one cell at a level.
func Checks(op collectives.Op, bytes int, safety collectives.Safety) []Trial {
	all := []Quirks{0, Subset | LastRoot}
	switch d := op.Describe(); {
	case !op.HasSize():
	case d.Received == collectives.NoBlock: // one buffer serves both ends
		all = append(all, LastRoot, Gaps|LeadingGap, MixedTypes, MixedTypes|Gaps|LastRoot)
	case op.Reduces():
		all = append(all, InPlace|LastRoot, Gaps|InPlace, Gaps|LeadingGap, Noncommutative|NullHandles,
			Noncommutative|InPlace|LastRoot, Noncommutative|Gaps, Noncommutative|Gaps|LeadingGap|InPlace)
		if d.Uneven {
			all = append(all, Uneven, Uneven|Noncommutative|InPlace)
		}
	default:
		all = append(all, InPlace|LastRoot, Gaps|LeadingGap, MixedTypes, MixedTypes|Gaps|LastRoot,
			Ignored, Ignored|InPlace, NullHandles|InPlace)
		if d.Uneven {
			all = append(all, Uneven, Uneven|MixedTypes|Gaps, Uneven|InPlace)
		}
	}
	if safety == collectives.Fast {
		all = slices.DeleteFunc(all, func(q Quirks) bool {
			// Open MPI's ring allreduce overruns a buffer by a leading gap.
			return q&beyondFast != 0 || op == collectives.Allreduce && q&LeadingGap != 0
		})
	}
	var trials []Trial
	for _, quirks := range all {
		trials = append(trials, Trial{Task: Check, Op: op, Bytes: bytes, Quirks: quirks})
	}
	if safety == collectives.Reproducible && op.Reduces() {
		trials = append(trials, Trial{Task: Digest, Op: op, Bytes: bytes})
	}
	return trials
}
