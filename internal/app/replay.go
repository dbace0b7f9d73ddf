package app

import (
	"cmp"
	"slices"
	"strings"

	"switchpoint/bench"
	"switchpoint/internal/tuning/profile"
)

const (
	// A rank sends to, and receives from, its mostPartners busiest.
	mostPartners = 8
	// A flow counts from this share of its sender's largest.
	leastFlow = 0.1
)

// replayOf returns a profile's pattern of messages: who sends to whom, and whether all at
// once, in swaps or in shifts. A protocol that suits one of those may not suit the others.
func replayOf(p profile.Profile) (replay bench.Replay) {
	var messages int64
	for _, flow := range p.Traffic {
		messages += flow.Messages
	}
	atOnce, swaps := postsAtOnce(p), 2*p.Swaps > messages
	// Flows of one class tend to fit into one round.
	class := func(f profile.Flow) int {
		if swaps {
			return f.Src ^ f.Dst
		}
		return (f.Dst - f.Src + p.Ranks) % p.Ranks
	}
	flows := busiest(p.Traffic)
	slices.SortFunc(flows, func(a, b profile.Flow) int { return cmp.Or(class(a)-class(b), a.Src-b.Src) })
	type slot struct{ round, rank int }
	sendsTo, receivesFrom := map[slot]int{}, map[slot]int{}
	isFree := func(round int, f profile.Flow) bool {
		_, sends := sendsTo[slot{round, f.Src}]
		_, receives := receivesFrom[slot{round, f.Dst}]
		from, senderReceives := receivesFrom[slot{round, f.Src}]
		to, receiverSends := sendsTo[slot{round, f.Dst}]
		return !sends && !receives && (!swaps || (!senderReceives || from == f.Dst) && (!receiverSends || to == f.Src))
	}
	for _, f := range flows {
		round := 0
		for !atOnce && !isFree(round, f) {
			round++
		}
		sendsTo[slot{round, f.Src}], receivesFrom[slot{round, f.Dst}] = f.Dst, f.Src
		replay = append(replay, bench.Message{Round: round, From: f.Src, To: f.Dst})
	}
	slices.SortStableFunc(replay, func(a, b bench.Message) int { return a.Round - b.Round })
	return replay
}

// busiest returns the flows between each rank and its main partners.
func busiest(traffic []profile.Flow) (flows []profile.Flow) {
	largest, sent, received := map[int]int64{}, map[int]int{}, map[int]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(traffic), func(a, b profile.Flow) int { return cmp.Compare(b.Bytes, a.Bytes) }) {
		if f.Src == f.Dst {
			continue
		}
		largest[f.Src] = max(largest[f.Src], f.Bytes)
		if float64(f.Bytes) >= leastFlow*float64(largest[f.Src]) && sent[f.Src] < mostPartners && received[f.Dst] < mostPartners {
			flows = append(flows, f)
			sent[f.Src]++
			received[f.Dst]++
		}
	}
	return flows
}

// postsAtOnce reports whether most bytes leave in sends that do not wait for one another.
func postsAtOnce(p profile.Profile) bool {
	var blocking, all int64
	for _, flow := range p.Traffic {
		all += flow.Bytes
	}
	for name, call := range p.Calls {
		if profile.Sends(name) && strings.Contains(strings.ToLower(name), "send") && !strings.HasPrefix(name, "MPI_I") {
			blocking += call.Bytes
		}
	}
	return 2*blocking < all
}
