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

func anyCell(cell) bool { return true }

func isCollective(c cell) bool { return c.task == bench.Time }

// A configuration is one set of choices, and its times from launches of its own.
type configuration struct {
	choices Choices
	// blocks are set for merged files.
	blocks []Block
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

func (a *configuration) request(phase Phase, trials []bench.Trial) Request {
	return Request{Phase: phase, Choices: a.choices, Blocks: a.blocks, Trials: trials}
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
		request := a.request(phase, trials)
		launch, err := t.launch(ctx, request, until)
		if err != nil {
			return err
		}
		// The default is the yardstick, so it stays in whatever happens to it.
		if i := slices.IndexFunc(launch.faults, func(f fault) bool { return !f.ofDefault }); i >= 0 && !request.isDefault() {
			a.fault = &launch.faults[i]
		}
		a.weight = t.plan.weight
		a.record(number, launch.Samples)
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
		a.times[c][distance] = append(a.times[c][distance], stats.Observation{Round: round, Time: max(sample.Value, clockTick)})
	}
}

// keeping returns the configuration with fewer rules, if each choice lasts for its one call. The cells of
// the others then run just as they did under plain, which has no rules, and so take their times from there.
func (a *configuration) keeping(rules collectives.Rules, plain *configuration) *configuration {
	fewer := newConfiguration(a.choices)
	fewer.choices.Rules, fewer.rounds, fewer.cleared, fewer.weight = rules, slices.Clone(a.rounds), slices.Clone(a.cleared), a.weight
	for c := range a.times {
		source, op := a, bench.Unstrained(c.op)
		if rules.Choice(op, c.bytes) != a.choices.Rules.Choice(op, c.bytes) {
			source = plain
		}
		fewer.times[c] = map[protocols.Distance][]stats.Observation{}
		for _, distance := range distances {
			fewer.times[c][distance] = slices.Clone(source.beside(a, c, distance))
		}
	}
	return fewer
}

// cells returns the measured cells that a filter picks, in order.
func (a *configuration) cells(keep filter) []cell {
	cells := slices.DeleteFunc(slices.Collect(maps.Keys(a.times)), func(c cell) bool { return !keep(c) })
	slices.SortFunc(cells, cell.compare)
	return cells
}

// beside returns a cell's times from the rounds that another configuration was in too.
func (a *configuration) beside(other *configuration, c cell, distance protocols.Distance) []stats.Observation {
	times := a.times[c][distance]
	if slices.Equal(a.rounds, other.rounds) {
		return times
	}
	return slices.DeleteFunc(slices.Clone(times), func(o stats.Observation) bool { return !slices.Contains(other.rounds, o.Round) })
}

// gainAt estimates the log speed-up over base on some cells at one distance. It
// needs most of the cells: the tail of a launch whose cores moved is no fair sample of them.
func (a *configuration) gainAt(base *configuration, distance protocols.Distance, cells []cell) stats.Estimate {
	var both []stats.Cell
	for _, c := range cells {
		if tuned, baseline := a.beside(base, c, distance), base.beside(a, c, distance); min(len(tuned), len(baseline)) >= 2 {
			both = append(both, stats.Cell{Baseline: baseline, Tuned: tuned, Weight: a.weight(c)})
		}
	}
	if 2*len(both) <= len(cells) {
		return stats.Estimate{}
	}
	return stats.SpeedUp(both...)
}

// gain estimates the log speed-up over base, each distance weighed by how
// often it was seen.
func (a *configuration) gain(base *configuration, keep filter) stats.Estimate {
	return a.gainOn(base, a.cells(keep))
}

func (a *configuration) gainOn(base *configuration, cells []cell) stats.Estimate {
	var parts []stats.Estimate
	for _, distance := range distances {
		parts = append(parts, a.gainAt(base, distance, cells))
	}
	return stats.Pool(parts...)
}
