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

func cellOf(trial bench.Trial) cell { return cell{trial.Task, trial.Op, trial.Bytes, trial.Peer} }

func (c cell) compare(other cell) int {
	return cmp.Or(cmp.Compare(c.op, other.op), cmp.Compare(c.bytes, other.bytes), cmp.Compare(c.peer, other.peer))
}

// A filter picks cells.
type filter func(cell) bool

func isCollective(c cell) bool { return c.task == bench.Time }

// A configuration is one set of choices, and its times from launches of its own.
type configuration struct {
	choices Choices
	// rounds are those that it took part in.
	rounds []int
	times  map[cell]map[protocols.Distance][]stats.Observation
	// fault is why the configuration is no longer launched.
	fault *fault
	// cleared places seemed to lose, and did not when they were timed again.
	cleared []place
	// weight says how much each cell counts.
	weight func(cell) float64
}

func newConfiguration(choices Choices) *configuration {
	return &configuration{choices: choices, times: map[cell]map[protocols.Distance][]stats.Observation{}, weight: Plan{}.weight}
}

// measurements are the configurations that have been launched side by side.
type measurements []*configuration

// of returns that of some choices, which has no times if they were not launched.
func (m measurements) of(choices Choices) *configuration {
	if i := slices.IndexFunc(m, func(a *configuration) bool { return a.choices.Equal(choices) }); i >= 0 {
		return m[i]
	}
	return newConfiguration(choices)
}

func (m measurements) base() *configuration { return m.of(Choices{}) }

// round launches each configuration once, in random order.
func (t target) round(ctx context.Context, phase Phase, number int, configurations []*configuration, trials []bench.Trial, until time.Duration) error {
	for _, i := range t.random.Perm(len(configurations)) {
		a := configurations[i]
		if a.fault != nil {
			continue
		}
		launch, err := t.launch(ctx, Request{Phase: phase, Choices: a.choices, Trials: trials}, until)
		if err != nil {
			return err
		}
		samples, faults := split(launch, trials)
		// The default is the yardstick, so it stays in whatever happens to it.
		if len(faults) > 0 && !a.choices.IsEmpty() {
			a.fault = &faults[0]
		}
		a.weight = t.plan.weight
		a.record(number, samples)
	}
	return nil
}

func (a *configuration) record(round int, samples []bench.Sample) {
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
func (a *configuration) cells(keep filter) []cell {
	cells := slices.SortedFunc(maps.Keys(a.times), cell.compare)
	return slices.DeleteFunc(cells, func(c cell) bool { return !keep(c) })
}

// beside returns a cell's times from the rounds that another configuration was in too.
func (a *configuration) beside(other *configuration, c cell, distance protocols.Distance) []stats.Observation {
	return slices.DeleteFunc(slices.Clone(a.times[c][distance]), func(o stats.Observation) bool {
		return !slices.Contains(other.rounds, o.Launch)
	})
}

// gainAt estimates the log speed-up over base on some cells at one distance,
// and says how many times that rests on. It needs most of the cells: the tail
// of a launch whose cores moved is no fair sample of them.
func (a *configuration) gainAt(base *configuration, distance protocols.Distance, cells []cell) (gain stats.Estimate, weight float64) {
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
func (a *configuration) gain(base *configuration, keep filter) stats.Estimate {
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
