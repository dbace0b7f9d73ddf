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

// focusOf returns the cells that matter to a profile, the costliest first, with
// their shares of the run's time.
//
// Rules reach only blocking collectives on all ranks. The messages of everything
// else meet the eager limit, and count as an exchange of that size.
func focusOf(p profile.Profile) (focus []tuner.Focus) {
	type cell struct {
		op    collectives.Op
		bytes int
	}
	seconds, sent := map[cell]float64{}, map[cell]float64{}
	var exchanging, weights float64
	for name, call := range p.Calls {
		kind, _ := profile.PatternOf(name)
		op, notTuned := collectives.ParseOp(strings.ToLower(strings.TrimPrefix(name, "MPI_")))
		for _, on := range call.Communicators {
			for _, bucket := range on.Sizes {
				bytes := int(min(max(bucket.FromBytes, bench.WordBytes), mostBytes/2))
				switch {
				case notTuned == nil && on.Ranks == p.Ranks:
					seconds[cell{op, bytes}] += bucket.Seconds
				case kind != collectives.Synchronisation:
					exchanging += bucket.Seconds
					// Waits have the time and sends the sizes. A start-up costs about what 4 KiB do.
					if weight := float64(bucket.Bytes + 4096*bucket.Count); bucket.Bytes > 0 && (kind != profile.PointToPoint || profile.Sends(name)) {
						sent[cell{bench.Exchange, bytes}] += weight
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
