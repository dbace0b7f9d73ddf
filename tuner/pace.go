package tuner

import (
	"math"
	"time"

	"switchpoint/collectives"
)

// What is assumed of a partition on which nothing has been timed.
const assumedStart, assumedBytesPerSecond = 2.0, 2e9

func (t target) pace() Pace {
	return Pace{StartSeconds: t.costs.overhead.Seconds(), Seconds: t.unit().Seconds()}
}

// A paced layout is one whose launches have been timed, under some scope.
type paced struct {
	Layout
	scope Scope
	Pace
}

// unitOf predicts a layout's unit from the nearest of some that were timed. Within one node
// and between several, times have nothing in common but the start.
func (p Plan) unitOf(layout Layout, timed []paced) time.Duration {
	start, perByte, nearest := assumedStart, 1/assumedBytesPerSecond, math.Inf(1)
	for _, known := range timed {
		if math.IsInf(nearest, 1) {
			start = known.StartSeconds
		}
		if distance := octaves(layout, known.Layout); distance <= nearest && isLike(layout, known.Layout) {
			slices, bytes := workOf(known.Layout, known.scope)
			start, nearest = known.StartSeconds, distance
			if perByte = max(known.Seconds-start-slices, 0) / bytes; distance == 0 && known.scope.Covers(p.ScopeOf(layout)) && p.ScopeOf(layout).Covers(known.scope) {
				return seconds(known.Seconds)
			}
		}
	}
	slices, bytes := workOf(layout, p.ScopeOf(layout))
	return seconds(start + slices + perByte*bytes)
}

// workOf returns the seconds that a unit's trials take at least, and roughly the bytes that its busiest node moves.
func workOf(layout Layout, scope Scope) (slices, bytes float64) {
	peers := float64(layout.Ranks - layout.PPN)
	if layout.Nodes() == 1 {
		peers = float64(layout.Ranks - 1)
	}
	for _, op := range scope.Collectives {
		blocks := 1 + math.Log2(float64(layout.Ranks))
		if d := describe(op); d.Sent == collectives.BlockPerRank && d.Received == collectives.BlockPerRank {
			blocks = peers * float64(layout.PPN)
		} else if d.IsWide() {
			blocks = peers
		}
		slices += float64(len(Plan{}.sizesOf(op, heldOutSizes(scope)))) * minSlice.Seconds()
		bytes += 2 * blocks * float64(scope.MaxBytesOf(op))
	}
	return slices, bytes
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// octaves says how far apart two layouts are, in doublings of nodes and of ranks per node.
func octaves(a, b Layout) float64 {
	return math.Abs(math.Log2(float64(a.Ranks*b.PPN)/float64(b.Ranks*a.PPN))) + math.Abs(math.Log2(float64(a.PPN)/float64(b.PPN)))
}

// isLike reports whether both layouts lie within one node, or neither does.
func isLike(a, b Layout) bool { return (a.Nodes() == 1) == (b.Nodes() == 1) }
