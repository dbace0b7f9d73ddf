package tuner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

const (
	// lossAlpha is how sure a loss must be before it counts.
	lossAlpha = 0.05
	// strayLossAlpha is the same for sizes that a tuning does not touch. There
	// are dozens, and the smallest vary by a third from launch to launch.
	strayLossAlpha = 0.002
)

// clockTick is the least time that can be told, in microseconds.
const clockTick = 1e-3

func logTime(sample bench.Sample) float64 { return math.Log(max(sample.Value, clockTick)) }

func loses(gain stats.Estimate) bool { return gain.PNegative() < lossAlpha }

// A defect is why some choices do not hold up.
type defect struct {
	text string
	// bytes is the size at fault, or -1 if it is no one size.
	bytes int
}

// findDefect returns what is wrong with a configuration as a trade: it must run, lose on
// average at no distance, and lose more than MaxLoss at no size.
func findDefect(t target, a, base *configuration) (defect, bool) {
	if f := a.fault; f != nil {
		return defect{fmt.Sprintf("%s %s at %s", f.Op, f.cause, units.Bytes(f.Bytes)), f.Bytes}, true
	}
	if losses := losingSizes(t, a, base); len(losses) > 0 {
		loss := losses[0]
		return defect{fmt.Sprintf("calls of %s ran at %.2f of their speed (distance: %s)", units.Bytes(loss.bytes), loss.speed, loss.distance), loss.bytes}, true
	}
	for _, distance := range distances {
		if gain, _ := a.gainAt(base, distance, a.cells(isCollective)); loses(gain) {
			return defect{fmt.Sprintf("calls ran at %.2f of their speed on average (distance: %s)", math.Exp(gain.Mean), distance), -1}, true
		}
	}
	return defect{}, false
}

// A place is a size at a distance.
type place struct {
	bytes    int
	distance protocols.Distance
}

// A sizeLoss is a place that lost more than MaxLoss over the collectives.
type sizeLoss struct {
	place
	cells []cell
	speed float64
	// touched says that the configuration runs some of the cells differently.
	touched bool
}

func losingSizes(t target, a, base *configuration) (losses []sizeLoss) {
	cells := a.cells(isCollective)
	// The barrier has no size of its own, and counts with the smallest calls.
	smallest := math.MaxInt
	for _, c := range cells {
		smallest = min(smallest, cmp.Or(c.bytes, smallest))
	}
	bySize := map[int][]cell{}
	for _, c := range cells {
		bytes := cmp.Or(c.bytes, smallest)
		bySize[bytes] = append(bySize[bytes], c)
	}
	for _, distance := range distances {
		for _, bytes := range slices.Sorted(maps.Keys(bySize)) {
			at, alpha := place{bytes, distance}, strayLossAlpha
			touched := slices.ContainsFunc(bySize[bytes], differing(a.choices, base.choices))
			if touched {
				alpha = lossAlpha
			}
			gain, _ := a.gainAt(base, distance, bySize[bytes])
			if gain.PNegative() < alpha && gain.Mean < math.Log(1-t.plan.MaxLoss) && !slices.Contains(a.cleared, at) {
				losses = append(losses, sizeLoss{at, bySize[bytes], math.Exp(gain.Mean), touched})
			}
		}
	}
	return losses
}

// differing picks the cells that two sets of choices run differently.
func differing(a, b Choices) filter {
	moves := func(choices Choices, bytes int) bool {
		return slices.ContainsFunc(choices.Protocols, func(s protocols.Setting) bool { return s.Moves(bytes) })
	}
	return func(c cell) bool {
		return isCollective(c) && (a.Rules.Choice(c.op, c.bytes) != b.Rules.Choice(c.op, c.bytes) || moves(a, c.bytes) != moves(b, c.bytes))
	}
}
