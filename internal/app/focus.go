package app

import (
	"cmp"
	"slices"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning/profile"
	"switchpoint/tuner"
)

const (
	// A range of sizes matters from this share of the time in MPI.
	matters = 0.02
	// mostBytes caps what is swept for a program.
	mostBytes = 16 << 20
)

// collectiveOf returns the collective that a function is, if rules exist for it.
func collectiveOf(function string) (collectives.Op, bool) {
	op, err := collectives.ParseOp(strings.ToLower(strings.TrimPrefix(function, "MPI_")))
	return op, err == nil && !op.IsMore()
}

// focusOf returns the cells that matter to a profile, the costliest first, with
// their shares of the run's time.
//
// A blocking collective is timed as itself, on communicators like the program's. The
// messages of everything else are timed as the replay of its pattern, at their sizes.
func focusOf(p profile.Profile) (focus []tuner.Focus) {
	type cell struct {
		op    collectives.Op
		bytes int
	}
	seconds, sent := map[cell]float64{}, map[cell]float64{}
	var exchanging, weights float64
	pattern := bench.Replayed
	if len(p.Traffic) == 0 {
		pattern = bench.Exchange
	}
	for name, call := range p.Calls {
		kind, _ := profile.PatternOf(name)
		op, isBlocking := collectiveOf(name)
		for _, on := range call.Communicators {
			for _, bucket := range on.Sizes {
				bytes := int(min(max(bucket.FromBytes, bench.WordBytes), mostBytes/2))
				switch {
				case kind == collectives.Synchronisation:
					if isBlocking && on.Ranks == p.Ranks {
						seconds[cell{op, 0}] += bucket.Seconds
					}
				case isBlocking && on.Ranks == p.Ranks:
					seconds[cell{op, bytes}] += bucket.Seconds
				case isBlocking && on.Ranks > 1:
					seconds[cell{within(op, on, p.Ranks), bytes}] += bucket.Seconds
				case !isBlocking:
					exchanging += bucket.Seconds
					// Waits have the time and sends the sizes. A start-up costs about what 4 KiB do.
					if weight := float64(bucket.Bytes + 4096*bucket.Count); bucket.Bytes > 0 && (kind != profile.PointToPoint || profile.Sends(name)) {
						sent[cell{pattern, bytes}] += weight
						weights += weight
					}
				}
			}
		}
	}
	for c, weight := range sent {
		seconds[c] = exchanging * weight / weights
	}
	for c, spent := range seconds {
		if perRank := spent / float64(p.Ranks); perRank >= matters*p.InMPI() && spent > 0 {
			focus = append(focus, tuner.Focus{Op: c.op, FromBytes: c.bytes, ToBytes: 2 * c.bytes, Share: perRank / p.Seconds})
		}
	}
	slices.SortFunc(focus, func(a, b tuner.Focus) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Op, b.Op), a.FromBytes-b.FromBytes)
	})
	return focus
}

// within returns a collective on communicators like some of the program's. Those
// that cannot tile the world at their stride are taken to be neighbours.
func within(op collectives.Op, on profile.Communicator, world int) collectives.Op {
	if on.Stride > 0 && world%(on.Ranks*on.Stride) == 0 {
		return bench.Within(op, on.Ranks, on.Stride)
	}
	return bench.Within(op, on.Ranks, 1)
}
