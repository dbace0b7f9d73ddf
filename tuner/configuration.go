package tuner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// distances are those that a sample can have.
var distances = []protocols.Distance{protocols.Near, protocols.Far, protocols.Unknown}

// A cell is an operation at one size.
type cell struct {
	task  bench.Task
	op    collectives.Op
	bytes int
	peer  int
}

func cellOf(t bench.Trial) cell { return cell{t.Task, t.Op, t.Bytes, t.Peer} }

func (c cell) compare(other cell) int {
	return cmp.Or(cmp.Compare(c.op, other.op), cmp.Compare(c.bytes, other.bytes), cmp.Compare(c.peer, other.peer))
}

// A filter picks cells.
type filter func(cell) bool

func isCollective(c cell) bool { return c.task == bench.Time }

// An arm is one set of choices, and its times from launches of its own.
type arm struct {
	choices tuning.Choices
	// rounds are those that it took part in.
	rounds []int
	times  map[cell]map[protocols.Distance][]stats.Observation
	// fault is why the arm is no longer launched.
	fault *fault
	// acquitted places seemed to lose, and did not when they were timed again.
	acquitted []place
	// weight says how much each cell counts.
	weight func(cell) float64
}

func newArm(choices tuning.Choices) *arm {
	return &arm{choices: choices, times: map[cell]map[protocols.Distance][]stats.Observation{}, weight: Plan{}.weight}
}

// round launches each arm once, in random order.
func (r *run) round(ctx context.Context, phase Phase, number int, arms []*arm, trials []bench.Trial, until time.Duration) error {
	for _, i := range r.random.Perm(len(arms)) {
		a := arms[i]
		if a.fault != nil {
			continue
		}
		launch, err := r.launch(ctx, Request{Phase: phase, Choices: a.choices, Trials: trials}, until)
		if err != nil {
			return err
		}
		samples, faults := split(launch, trials)
		// The default is the yardstick, so it stays in whatever happens to it.
		if len(faults) > 0 && !a.choices.IsEmpty() {
			a.fault = &faults[0]
		}
		a.weight = r.Plan.weight
		a.record(number, samples)
	}
	return nil
}

func (a *arm) record(round int, samples []bench.Sample) {
	a.rounds = append(a.rounds, round)
	for _, sample := range samples {
		distance, steady := sample.Distance()
		if !steady {
			continue
		}
		c := cellOf(sample.Trial)
		if a.times[c] == nil {
			a.times[c] = map[protocols.Distance][]stats.Observation{}
		}
		a.times[c][distance] = append(a.times[c][distance], stats.Observation{Launch: round, LogTime: logTime(sample)})
	}
}

// cells returns the measured cells that a filter picks, in order.
func (a *arm) cells(keep filter) []cell {
	cells := slices.SortedFunc(maps.Keys(a.times), cell.compare)
	return slices.DeleteFunc(cells, func(c cell) bool { return !keep(c) })
}

// beside returns a cell's times from the rounds that another arm was in too.
func (a *arm) beside(other *arm, c cell, distance protocols.Distance) []stats.Observation {
	return slices.DeleteFunc(slices.Clone(a.times[c][distance]), func(o stats.Observation) bool {
		return !slices.Contains(other.rounds, o.Launch)
	})
}

// gainAt estimates the log speed-up over base on some cells at one distance,
// and says how many times that rests on. It needs most of the cells: the tail
// of a launch whose cores moved is no fair sample of them.
func (a *arm) gainAt(base *arm, distance protocols.Distance, cells []cell) (gain stats.Estimate, weight float64) {
	var ours, theirs [][]stats.Observation
	var shares []float64
	for _, c := range cells {
		mine, others := a.beside(base, c, distance), base.beside(a, c, distance)
		if n := min(len(mine), len(others)); n >= 2 {
			ours, theirs, shares = append(ours, mine), append(theirs, others), append(shares, a.weight(c))
			weight += float64(n)
		}
	}
	if 2*len(ours) <= len(cells) {
		return stats.Estimate{}, 0
	}
	return stats.Combine([]stats.Estimate{stats.MeanOfCells(theirs, shares...), stats.MeanOfCells(ours, shares...)}, []float64{1, -1}), weight
}

// gain estimates the log speed-up over base, each distance weighed by how
// often it was seen.
func (a *arm) gain(base *arm, keep filter) stats.Estimate {
	var parts []stats.Estimate
	var weights []float64
	var total float64
	cells := a.cells(keep)
	for _, distance := range distances {
		if part, weight := a.gainAt(base, distance, cells); part.Known() {
			parts, weights, total = append(parts, part), append(weights, weight), total+weight
		}
	}
	for i := range weights {
		weights[i] /= total
	}
	return stats.Combine(parts, weights)
}
