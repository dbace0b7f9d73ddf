package tuner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const (
	// lossAlpha is how sure a loss must be before it counts.
	lossAlpha = 0.05
	// strayLossAlpha is the same for sizes that a tuning does not touch. There
	// are dozens, and the smallest vary by a third from launch to launch.
	strayLossAlpha = 0.002
	// workloadLossAlpha is the same for each workload, which may lose far less.
	workloadLossAlpha = 0.01
)

// clockTick is the least time that can be told, in microseconds.
const clockTick = 1e-3

func loses(gain stats.Estimate) bool { return gain.Nominal().PNegative() < lossAlpha }

// A defect is why some choices do not hold up.
type defect struct {
	text string
	// The place's size is -1 if no one size is at fault.
	place
	// cells are those that failed, or lost at the distance.
	cells []cell
	// tolerance is the log loss that they were allowed.
	tolerance float64
}

// findDefect returns what seems wrong with a configuration as a trade. It must run, lose on average
// at no distance, lose more than MaxLoss at no size, and slow no workload.
func findDefect(t target, a, base *configuration) (defect, bool) {
	if f := a.fault; f != nil && f.Task == "" {
		return defect{text: f.String(), place: place{bytes: -1}}, true
	} else if f != nil {
		return defect{text: f.String(), place: place{bytes: f.Bytes}, cells: []cell{cellOf(f.Trial)}}, true
	}
	if losses := losingPlaces(t, a, base); len(losses) > 0 {
		return slices.MinFunc(losses, func(a, b loss) int { return cmp.Compare(a.gain.Mean, b.gain.Mean) }).defect(), true
	}
	cells := a.cells(isCollective)
	for _, distance := range distances {
		if gain := a.gainAt(base, distance, cells); loses(gain) {
			return loss{place: place{bytes: -1, distance: distance}, cells: cells, gain: gain}.defect(), true
		}
	}
	return defect{}, false
}

// A place is some cells at a distance: those of an operation, those of a size, or the one that has both.
type place struct {
	op       collectives.Op
	bytes    int
	distance protocols.Distance
}

// A loss is a place that lost more than it may.
type loss struct {
	place
	cells     []cell
	gain      stats.Estimate
	tolerance float64
	// touched says that the configuration is known to run some of the cells differently.
	touched bool
}

func (l loss) defect() defect { return defect{l.describe(l.gain), l.place, l.cells, l.tolerance} }

func (p place) describe(gain stats.Estimate) string {
	switch speed := math.Exp(gain.Mean); {
	case p.op != "":
		return fmt.Sprintf("the %s workload ran at %.2f of its speed (distance: %s)", p.op, speed, p.distance)
	case p.bytes >= 0:
		return fmt.Sprintf("calls of %s ran at %.2f of their speed (distance: %s)", units.Bytes(p.bytes), speed, p.distance)
	default:
		return fmt.Sprintf("calls ran at %.2f of their speed on average (distance: %s)", speed, p.distance)
	}
}

// placesOf groups some cells by size, and those of each workload once more.
func placesOf(cells []cell) map[place][]cell {
	// The barrier has no size of its own, and counts with the smallest calls.
	smallest := math.MaxInt
	for _, c := range cells {
		smallest = min(smallest, cmp.Or(c.bytes, smallest))
	}
	places := map[place][]cell{}
	for _, c := range cells {
		at := place{bytes: cmp.Or(c.bytes, smallest)}
		if places[at] = append(places[at], c); slices.Contains(bench.Workloads(), c.op) {
			places[place{op: c.op, bytes: -1}] = append(places[place{op: c.op, bytes: -1}], c)
		}
	}
	return places
}

func losingPlaces(t target, a, base *configuration) (losses []loss) {
	places := placesOf(a.cells(isCollective))
	order := slices.SortedFunc(maps.Keys(places), func(a, b place) int { return cmp.Or(a.bytes-b.bytes, cmp.Compare(a.op, b.op)) })
	// A knob may move any size, but seldom does. So its losses are looked for, and then timed again.
	ours, theirs := a.choices, base.choices
	ours.Knobs, theirs.Knobs = nil, nil
	for _, distance := range distances {
		for _, at := range order {
			l, alpha := loss{place: place{at.op, at.bytes, distance}, cells: places[at], tolerance: math.Log(1 - t.plan.MaxLoss)}, strayLossAlpha
			if l.touched = slices.ContainsFunc(l.cells, t.differing(ours, theirs)); slices.ContainsFunc(l.cells, t.differing(a.choices, base.choices)) {
				alpha = lossAlpha
			}
			if at.op != "" {
				l.tolerance, l.touched, alpha = math.Log(harmless), false, min(alpha, workloadLossAlpha)
			}
			l.gain = a.gainAt(base, distance, l.cells)
			if l.gain.Mean < l.tolerance && l.gain.Nominal().PNegative() < alpha && !slices.Contains(a.cleared, l.place) {
				losses = append(losses, l)
			}
		}
	}
	return losses
}

// differing picks the cells that two sets of choices may run differently.
func (t target) differing(a, b Choices) filter {
	settings := a.Knobs.Apart(b.Knobs)
	for _, step := range protocols.Differences(a.Protocols, b.Protocols) {
		settings = append(settings, tuning.LimitSetting(step))
	}
	return func(c cell) bool {
		op := bench.Unstrained(c.op)
		return isCollective(c) && (a.Rules.Choice(op, c.bytes) != b.Rules.Choice(op, c.bytes) ||
			slices.ContainsFunc(settings, func(s Setting) bool { return t.movedBy(s)(c) }))
	}
}
