package place

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

// mostMessages make one phase.
const mostMessages = 1 << 16

// An Order is a phase's messages in rounds. Those of one round share no link.
type Order struct {
	Rounds []Round `json:"rounds"`
	// Local messages stay on their node, and go with the first round.
	Local     []profile.Flow `json:"local"`
	Predicted Times          `json:"predicted"`
	// Simulated is nil unless SimGrid was asked.
	Simulated *Times    `json:"simulated,omitempty"`
	Costs     p2p.Costs `json:"costs"`
	compute   float64
}

// A Round is posted, overlapped with its share of the computation, and waited for.
// A barrier keeps the next one out of its way.
type Round struct {
	Messages []profile.Flow `json:"messages"`
	Micros   float64        `json:"time_us"`
	Compute  float64        `json:"compute_us"`
}

// Times are a phase's under three ways to issue it.
type Times struct {
	Rounds float64 `json:"rounds_us"`
	// In rank order each rank sends to one peer after another, and all at once to all together.
	RankOrder         float64 `json:"rank_order_us"`
	AllAtOnce         float64 `json:"all_at_once_us"`
	GainOverRankOrder float64 `json:"gain_over_rank_order"`
	GainOverAllAtOnce float64 `json:"gain_over_all_at_once"`
}

func newTimes(rounds, rankOrder, allAtOnce float64) Times {
	if rounds == 0 {
		return Times{0, rankOrder, allAtOnce, 1, 1}
	}
	return Times{rounds, rankOrder, allAtOnce, rankOrder / rounds, allAtOnce / rounds}
}

// A transfer is a flow on its way. Its links are numbered densely.
type transfer struct {
	profile.Flow
	links []int
	// micros is its time with the links to itself.
	micros float64
}

// Order groups a phase's messages, which overlap some microseconds of computation.
func (p Placer) Order(t Traffic, slots []cluster.Slot, compute float64) (Order, error) {
	if compute < 0 {
		return Order{}, usage.Mark(errors.New("the computation's time is negative: give one like 2ms"))
	} else if len(t.Flows) > mostMessages {
		return Order{}, usage.Mark(fmt.Errorf("a phase has up to %d messages, and this one %d: split it", mostMessages, len(t.Flows)))
	}
	o := Order{Rounds: []Round{}, Local: []profile.Flow{}, Costs: p.Costs, compute: compute}
	var transfers []transfer
	number := map[topology.Link]int{}
	for _, f := range inRankOrder(t.Flows) {
		x := transfer{Flow: f, micros: p.Costs.Network.Micros(f.Bytes, f.Messages)}
		for _, link := range p.Route(slots[f.Src].Node, slots[f.Dst].Node) {
			if _, known := number[link]; !known {
				number[link] = len(number)
			}
			x.links = append(x.links, number[link])
		}
		if x.links == nil {
			o.Local = append(o.Local, f)
		} else {
			transfers = append(transfers, x)
		}
	}
	rounds := bestRounds(transfers, len(number), t.Ranks, p.Seed)
	total := length(rounds)
	for _, members := range rounds {
		round := Round{Micros: length([][]transfer{members})}
		for _, x := range members {
			round.Messages = append(round.Messages, x.Flow)
		}
		if round.Messages = inRankOrder(round.Messages); total > 0 {
			round.Compute = compute * round.Micros / total
		}
		o.Rounds = append(o.Rounds, round)
	}
	barriers := float64(max(len(rounds)-1, 0)*bits.Len(uint(t.Ranks-1))) * p.Costs.Network.Micros(0, 1)
	o.Predicted = newTimes(max(total, compute)+barriers, max(shareLinks(transfers, len(number), true), compute), max(shareLinks(transfers, len(number), false), compute))
	return o, nil
}

func inRankOrder(flows []profile.Flow) []profile.Flow {
	return slices.SortedStableFunc(slices.Values(flows), profile.Flow.Compare)
}

// length is the time of some rounds, each of which waits for its longest.
func length(rounds [][]transfer) (micros float64) {
	for _, round := range rounds {
		micros += slices.MaxFunc(round, func(a, b transfer) int { return cmp.Compare(a.micros, b.micros) }).micros
	}
	return micros
}

// bestRounds colours the transfers greedily, from orders that suit common patterns,
// and then again round by round, which can only merge rounds (Culberson).
func bestRounds(transfers []transfer, links, ranks int, seed uint64) (best [][]transfer) {
	offer := func(order []transfer) {
		// Those of like length belong together.
		slices.SortStableFunc(order, func(a, b transfer) int { return cmp.Compare(math.Ilogb(b.micros), math.Ilogb(a.micros)) })
		if rounds := colour(order, links); best == nil || length(rounds) <= length(best) {
			best = rounds
		}
	}
	for _, key := range []func(transfer) float64{
		func(x transfer) float64 { return -x.micros },
		func(x transfer) float64 { return -float64(len(x.links)) },
		func(x transfer) float64 { return float64(x.Src ^ x.Dst) },
		func(x transfer) float64 { return float64((x.Dst - x.Src + ranks) % ranks) },
	} {
		offer(slices.SortedStableFunc(slices.Values(transfers), func(a, b transfer) int { return cmp.Compare(key(a), key(b)) }))
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for range min(1e6/(len(transfers)+1), 500) {
		rounds := slices.Clone(best)
		random.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
		offer(slices.Concat(rounds...))
	}
	return best
}

// colour puts each transfer into the first round in which its links are free.
func colour(order []transfer, links int) (rounds [][]transfer) {
	busy := make([]big.Int, links)
	var taken, above big.Int
	for _, x := range order {
		taken.SetInt64(0)
		for _, link := range x.links {
			taken.Or(&taken, &busy[link])
		}
		round := int(above.Add(&taken, big.NewInt(1)).TrailingZeroBits())
		for _, link := range x.links {
			busy[link].SetBit(&busy[link], round, 1)
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], x)
	}
	return rounds
}
