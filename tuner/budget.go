package tuner

import (
	"cmp"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
)

// Budgets are counted in launches that time the default on every held-out cell.
const (
	fewestLaunches = 10 // two protocol curves, two sides verified, and a check
	verifyLaunches = 8  // the least that is set aside for verifying
	enoughLaunches = 40 // room for every phase
	ampleLaunches  = 60 // a layout that nobody asked for is measured well or not at all
	plentyLaunches = 90 // rules on two ranks need only a small part of them
)

// A phase that ends early leaves its time to the later ones.
const (
	curvesShare = 0.15 // of the time for knobs
	proofShare  = 0.3  // likewise, and as much again if the proof needs it
	raceShare   = 0.58 // of the time for rules; confirming has the rest
)

const (
	// A trial gets a slice of the budget for its repetitions. It is small,
	// because a second launch tells more than a longer trial.
	slicesPerBudget    = 40_000
	minSlice, maxSlice = 2500 * time.Microsecond, 50 * time.Millisecond

	// A trial has hung after this long, plus so many times the default's time.
	hangBase, hangFactor = 4 * time.Second, 30
)

// knobShare returns the share of the time before verifying that goes on knobs. They get more
// the more there are, and the less there is for rules to gain.
func (t target) knobShare() float64 {
	const limitsAlone, usual, onPair, leastForProgram = 0.38, 0.45, 0.65, 0.3
	switch {
	case t.plan.isForOneProgram():
		return max(1-t.plan.ruledShare(), leastForProgram)
	case len(t.plan.Knobs) == 0:
		return limitsAlone
	case t.layout.Ranks == 2 && t.plan.Budget >= plentyLaunches*t.unit():
		return onPair
	}
	return usual
}

// verifyingTime returns what is set aside of some time for verifying. A program's own runs verify it further.
func (t target) verifyingTime(all time.Duration) time.Duration {
	const usual, forProgram = 0.42, 0.28
	if t.plan.isForOneProgram() {
		return max(portion(all, forProgram), verifyLaunches*t.unit())
	}
	return max(portion(all, usual), verifyLaunches*t.unit())
}

func portion(d time.Duration, share float64) time.Duration {
	return time.Duration(float64(d) * share)
}

func roundUp(d time.Duration) time.Duration {
	step := 5 * time.Second
	if d > 5*time.Minute {
		step = time.Minute
	}
	return (d + step - 1).Truncate(step)
}

// nextBudget is what to advise when a phase ran short and cannot tell by how much.
func (p Plan) nextBudget() time.Duration { return roundUp(2 * p.Budget) }

// costs predicts what trials take, from the pilot launch.
type costs struct {
	overhead time.Duration // of a launch without trials
	slice    time.Duration // that the pilot's trials had
	walls    map[collectives.Op][]model.Point
	calls    map[collectives.Op][]model.Point
}

func costsOf(samples []bench.Sample, overhead time.Duration) costs {
	c := costs{overhead: overhead, walls: map[collectives.Op][]model.Point{}, calls: map[collectives.Op][]model.Point{}}
	for _, s := range samples {
		c.slice = s.Slice
		c.walls[s.Op] = append(c.walls[s.Op], model.Point{Bytes: s.Bytes, Micros: float64(s.Wall.Microseconds() + 1)})
		c.calls[s.Op] = append(c.calls[s.Op], model.Point{Bytes: s.Bytes, Micros: s.Value})
	}
	return c
}

// readOff reads a time off an operation's curve. An operation that the pilot
// did not run is taken to be as slow as the slowest that it did. Those with a block
// for each rank stand for the others only if they must, and a transpose stands for the workloads.
func readOff(curves map[collectives.Op][]model.Point, op collectives.Op, bytes int) time.Duration {
	points := curves[bench.Unstrained(op)]
	if sent, isWorkload := bench.WorkloadBytes(op, bytes); isWorkload && len(points) == 0 && len(curves[bench.Transpose]) > 0 {
		return readOff(curves, bench.Transpose, sent/2)
	} else if len(points) == 0 {
		var slowest, slowestAlike time.Duration
		for other := range curves {
			took := readOff(curves, other, bytes)
			if slowest = max(slowest, took); other.HasSize() && (describe(op).IsWide() || !describe(other).IsWide()) {
				slowestAlike = max(slowestAlike, took)
			}
		}
		return cmp.Or(slowestAlike, slowest)
	}
	var micros float64
	switch i := slices.IndexFunc(points, func(p model.Point) bool { return p.Bytes >= bytes }); {
	case !op.HasSize():
		micros = points[0].Micros
	case i == 0:
		// A scope of large sizes must not make the small calls of the checks look as slow.
		micros = points[0].Micros * float64(max(bytes, bench.WordBytes)) / float64(max(points[0].Bytes, bench.WordBytes))
	case i < 0:
		last := points[len(points)-1]
		micros = last.Micros * float64(bytes) / float64(last.Bytes)
		// Scaling up a small call mostly scales its latency, so one that was timed further is the better guide.
		if further := slowestBeyond(curves, last.Bytes, bytes); further > 0 && !describe(op).IsWide() {
			micros = min(micros, max(last.Micros, float64(further)/float64(time.Microsecond)))
		}
	default:
		micros = tuning.Blend(points[i-1].Micros, points[i].Micros, tuning.Share(points[i-1].Bytes, bytes, points[i].Bytes))
	}
	return time.Duration(micros * float64(time.Microsecond))
}

// slowestBeyond returns the longest time at a size among the operations with one
// buffer that were timed beyond some other size, or 0 if none was.
func slowestBeyond(curves map[collectives.Op][]model.Point, beyond, bytes int) (slowest time.Duration) {
	for op, points := range curves {
		if points[len(points)-1].Bytes > beyond && !describe(op).IsWide() {
			slowest = max(slowest, readOff(curves, op, bytes))
		}
	}
	return slowest
}

// call predicts one call of the default.
func (c costs) call(op collectives.Op, bytes int) time.Duration { return readOff(c.calls, op, bytes) }

// trial predicts what a trial takes under the default.
func (c costs) trial(trial bench.Trial) time.Duration {
	call := c.call(trial.Op, trial.Bytes)
	if trial.Task == bench.Time || trial.Task == bench.Messages || trial.Task == bench.Trains {
		return max(readOff(c.walls, trial.Op, trial.Bytes), call, trial.Slice-c.slice)
	}
	return call + minSlice/4
}

// hangLimit returns the time after which a trial has hung. A collective that the
// pilot did not time may send to every rank what the others send once.
func (c costs) hangLimit(trial bench.Trial, ranks int) time.Duration {
	expected := c.trial(trial)
	if len(c.calls[trial.Op]) == 0 && describe(trial.Op).IsWide() {
		for op := range c.calls {
			if d := op.Describe(); !d.IsWide() || d.Pattern != collectives.AllToAll {
				expected = max(expected, time.Duration(ranks)*c.call(op, trial.Bytes))
			}
		}
	}
	return hangBase + hangFactor*expected
}

// launch predicts what a launch takes under the default.
func (c costs) launch(trials []bench.Trial) time.Duration { return c.overhead + c.trials(trials) }

func (c costs) trials(trials []bench.Trial) (total time.Duration) {
	for _, trial := range trials {
		total += c.trial(trial)
	}
	return total
}

// unit is the cost of the launch that budgets are counted in.
func (t target) unit() time.Duration {
	return t.costs.launch(t.timings(t.ops(), heldOutSizes(t.scope)))
}

func totalUnit(targets []target) (total time.Duration) {
	for _, t := range targets {
		total += t.unit()
	}
	return total
}
