package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A cut says who stays in for one pass: at each cell and safety level, the
// best few that are not clearly slower than the default.
type cut struct {
	best    int
	minGain float64
}

// cuts follow the screening of all candidates.
var cuts = []cut{{4, 0.9}, {3, 0.97}, {3, 1}, {2, 1.01}, {2, 1.02}, {2, 1.02}, {2, 1.02}}

const (
	// screenShare is the part of the race's time that screening may take.
	screenShare = 0.3
	// slowCandidate is how much longer than the default an untried one takes.
	slowCandidate = 1.4
	// refinements is how many passes add sizes at the switching points.
	refinements = 3
)

// A raceResult has the layout's Paths, Curves and Failures, and who was raced.
type raceResult struct {
	Result
	offers offers
	// unguided races take no help from the formulas.
	unguided bool
}

// A racer is a race under way.
type racer struct {
	target
	raceResult
	found parameters
}

// race times the algorithms under some settings. It leaves time before
// until to confirm the winners.
func race(ctx context.Context, t target, found parameters, until time.Duration) (_ raceResult, err error) {
	r := racer{t, raceResult{Result: Result{Layout: t.layout, Failures: t.failures}, unguided: t.plan.Exhaustive}, found}
	if !slices.ContainsFunc(t.ops(), hasAlgorithms) {
		return r.raceResult, nil
	}
	// One launch each for the reach and the models, two to race, and those that confirm.
	if until-t.spent < (minConfirmLaunches+2)*t.costs.overhead+2*t.unit() {
		t.lacked("The budget left no time to race algorithms.")
		return r.raceResult, nil
	}
	if r.offers, err = reachable(ctx, t); err != nil || len(r.offers) == 0 {
		return r.raceResult, err
	}
	choices := found.settings.Choices()
	if r.Paths, err = measurePaths(ctx, t, choices); err != nil {
		return r.raceResult, err
	}
	err = r.run(ctx, choices, until)
	r.Failures = r.failures
	return r.raceResult, err
}

// deadline returns when the race must end for its winners to be confirmed by end. With too few
// launches even a large gain cannot be confirmed, so a tight budget takes from the race first.
func (r *racer) deadline(end time.Duration) time.Duration {
	left := end - r.spent
	return r.spent + min(portion(left, raceShare), max(left-ampleConfirmLaunches*r.unit(), portion(left, raceShare/2)))
}

// run makes the passes, each interleaving the candidates in as few launches as it can.
func (r *racer) run(ctx context.Context, choices Choices, end time.Duration) error {
	until := r.deadline(end)
	ops := slices.DeleteFunc(r.ops(), func(op collectives.Op) bool { return r.offers[op] == nil })
	results := table{}
	trials := r.screening(ops, portion(until-r.spent, screenShare))
	sizes := map[collectives.Op][]int{}
	for pass := 0; ; pass++ {
		strikes := len(r.faults.strikes)
		samples, faults, err := r.offers.time(ctx, r.target, Request{Phase: Race, Choices: choices, Trials: trials}, until)
		if err != nil {
			return err
		}
		r.drop(faults)
		results.add(pass, samples)
		r.Curves = r.curves(results, ops)
		// One hang can outlast a short race. The others then get their share of what is left.
		if len(r.faults.strikes) > strikes && r.spent+r.costs.overhead > until {
			until, trials = r.deadline(end), slices.DeleteFunc(trials, doomedBy(faults))
			if r.spent+2*r.costs.overhead <= until {
				pass--
				continue
			}
			r.lacked("Hangs took the time to race algorithms.")
		}
		if pass == len(cuts) {
			return nil
		}

		for _, op := range ops {
			switch {
			case pass == 0:
				sizes[op] = fineSizes(r.scope)
			case pass <= refinements:
				sizes[op] = r.refined(op, sizes[op])
			}
		}
		trials = r.pass(ops, sizes, cuts[pass])
		if pass == 0 && !r.plan.Exhaustive && 2*r.costs.launch(trials) > until-r.spent {
			for _, op := range ops {
				sizes[op] = coarseSizes(r.scope)
			}
			trials = r.pass(ops, sizes, cuts[pass])
		}
		// A pass that the time cuts short loses only its largest sizes.
		if len(trials) == 0 || r.spent+max(r.offers.cost(r.target, trials)/2, 2*r.costs.overhead) > until {
			return nil
		}
	}
}

// screening returns trials of every screenable candidate, on as many of the coarse sizes
// as the time allows. The larger sizes go only to those that promise well.
func (r *racer) screening(ops []collectives.Op, allowance time.Duration) []bench.Trial {
	var trials []bench.Trial
	for i, bytes := range coarseSizes(r.scope) {
		more := slices.Clone(trials)
		for _, op := range ops {
			for _, bytes := range r.sizesOf(op, []int{bytes}) {
				if op.HasSize() || i == 0 {
					more = append(more, r.besideDefault(op, bytes, r.screenable(op, bytes))...)
				}
			}
		}
		if i > 1 && !r.plan.Exhaustive && !r.plan.isForOneProgram() && portion(r.costs.launch(more)-r.costs.overhead, slowCandidate) > allowance {
			break
		}
		trials = more
	}
	return trials
}

// besideDefault returns trials of the default and some candidates, in random order.
func (t target) besideDefault(op collectives.Op, bytes int, candidates []collectives.Candidate) []bench.Trial {
	if len(candidates) == 0 {
		return nil
	}
	trials := []bench.Trial{t.timing(op, bytes, collectives.Candidate{})}
	for _, candidate := range candidates {
		trials = append(trials, t.timing(op, bytes, candidate))
	}
	t.random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	return trials
}

// pass returns one pass's trials, smallest sizes first.
func (r *racer) pass(ops []collectives.Op, sizes map[collectives.Op][]int, c cut) []bench.Trial {
	var trials []bench.Trial
	for _, op := range ops {
		var levels []winners
		for _, safety := range collectives.Levels() {
			levels = append(levels, r.winners(op, safety))
		}
		for _, bytes := range r.sizesOf(op, sizes[op]) {
			candidates := r.survivors(op, bytes, c)
			// The winners so far stay in, so that a rule rests on measurements.
			for _, w := range levels {
				for _, winner := range w.around(bytes) {
					if !winner.IsDefault() && winner.MinBytes <= bytes && !slices.Contains(candidates, winner.Candidate) {
						candidates = append(candidates, winner.Candidate)
					}
				}
			}
			for _, untried := range append(r.guidesWinners(op, bytes), r.unpaired(op, bytes)...) {
				if !slices.Contains(candidates, untried) {
					candidates = append(candidates, untried)
				}
			}
			trials = append(trials, r.besideDefault(op, bytes, candidates)...)
		}
	}
	slices.SortStableFunc(trials, func(a, b bench.Trial) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return trials
}

// refined adds to sizes the crossings of all levels' winners, to be measured next.
func (r *racer) refined(op collectives.Op, sizes []int) []int {
	sizes = slices.Clone(sizes)
	for _, safety := range collectives.Levels() {
		w := r.winners(op, safety)
		for i := 1; i < len(w.curves); i++ {
			low, high := w.gap(i)
			if w.curves[i].Candidate == w.curves[i-1].Candidate || float64(high) < finestGap*float64(low) {
				continue
			}
			// Near the middle, so that the gap shrinks even if the lines mislead.
			share := min(max(tuning.Share(low, w.crossing(i), high), 0.3), 0.7)
			bytes := wholeWords(int(tuning.Blend(float64(low), float64(high), share)))
			taken := slices.ContainsFunc(sizes, func(size int) bool { return low < size && size < high })
			if !taken && bytes > low && !slices.Contains(heldOutSizes(r.scope), bytes) {
				sizes = append(sizes, bytes)
			}
		}
	}
	return sizes
}
