package tuner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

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

func loses(gain stats.Estimate) bool { return gain.Nominal().PNegative() < lossAlpha }

// A defect is why some choices do not hold up.
type defect struct {
	text string
	// bytes is the size at fault, or -1 if it is no one size.
	bytes int
	// cells are those that failed, or lost at the distance.
	cells    []cell
	distance protocols.Distance
}

// findDefect returns what seems wrong with a configuration as a trade: it must run, lose on
// average at no distance, and lose more than MaxLoss at no size.
func findDefect(t target, a, base *configuration) (defect, bool) {
	if f := a.fault; f != nil && f.Task == "" {
		return defect{text: f.String(), bytes: -1}, true
	} else if f != nil {
		return defect{text: f.String(), bytes: f.Bytes, cells: []cell{cellOf(f.Trial)}}, true
	}
	if losses := losingSizes(t, a, base); len(losses) > 0 {
		worst := slices.MinFunc(losses, func(a, b sizeLoss) int { return cmp.Compare(a.speed, b.speed) })
		return lossOf(worst.bytes, worst.cells, worst.distance, worst.speed), true
	}
	cells := a.cells(isCollective)
	for _, distance := range distances {
		if gain := a.gainAt(base, distance, cells); loses(gain) {
			return lossOf(-1, cells, distance, math.Exp(gain.Mean)), true
		}
	}
	return defect{}, false
}

func lossOf(bytes int, cells []cell, distance protocols.Distance, speed float64) defect {
	text := fmt.Sprintf("calls ran at %.2f of their speed on average (distance: %s)", speed, distance)
	if bytes >= 0 {
		text = fmt.Sprintf("calls of %s ran at %.2f of their speed (distance: %s)", units.Bytes(bytes), speed, distance)
	}
	return defect{text, bytes, cells, distance}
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
			touched := slices.ContainsFunc(bySize[bytes], t.differing(a.choices, base.choices))
			if touched {
				alpha = lossAlpha
			}
			gain := a.gainAt(base, distance, bySize[bytes])
			if gain.Mean < math.Log(1-t.plan.MaxLoss) && gain.Nominal().PNegative() < alpha && !slices.Contains(a.cleared, at) {
				losses = append(losses, sizeLoss{at, bySize[bytes], math.Exp(gain.Mean), touched})
			}
		}
	}
	return losses
}

// differing picks the cells that two sets of choices may run differently.
func (t target) differing(a, b Choices) filter {
	steps := protocols.Differences(a.Protocols, b.Protocols)
	return func(c cell) bool {
		return isCollective(c) && (a.Rules.Choice(c.op, c.bytes) != b.Rules.Choice(c.op, c.bytes) ||
			slices.ContainsFunc(steps, func(step protocols.Setting) bool { return t.moves(step, c) }))
	}
}
