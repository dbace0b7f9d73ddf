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

// A heat says who stays in for one pass: at each cell and safety level, the
// best few that are not clearly slower than the default.
type heat struct {
	best    int
	minGain float64
}

// heats follow the screening of all candidates.
var heats = []heat{{4, 0.9}, {3, 0.97}, {3, 1}, {2, 1.01}, {2, 1.02}, {2, 1.02}, {2, 1.02}}

const (
	// screenShare is the part of the race's time that screening may take.
	screenShare = 0.3
	// slowCandidate is how much longer than the default an untried one takes.
	slowCandidate = 1.4
	// refinements is how many passes add sizes at the switching points.
	refinements = 3
)

// race times the candidates, interleaved in a few launches, into r.Curves.
func (r *run) race(ctx context.Context, choices tuning.Choices, ops []collectives.Op, until time.Duration) error {
	results := table{}
	trials := r.screening(ops, portion(until-r.spent, screenShare))
	sizes := map[collectives.Op][]int{}
	for pass := 0; ; pass++ {
		samples, faults, err := r.contests(ctx, Request{Phase: Race, Choices: choices, Trials: trials}, until)
		if err != nil {
			return err
		}
		r.drop(faults)
		results.add(pass, samples)
		r.Curves = r.curves(results, ops, choices)
		if pass == len(heats) {
			return nil
		}

		for _, op := range ops {
			switch {
			case pass == 0:
				sizes[op] = fineSizes(r.Scope)
			case pass <= refinements:
				sizes[op] = r.refined(op, sizes[op])
			}
		}
		trials = r.heat(ops, sizes, heats[pass])
		if pass == 0 && !r.Plan.Exhaustive && 2*r.costs.launch(trials) > until-r.spent {
			for _, op := range ops {
				sizes[op] = coarseSizes(r.Scope)
			}
			trials = r.heat(ops, sizes, heats[pass])
		}
		// A pass that the time cuts short loses only its largest sizes.
		if len(trials) == 0 || r.spent+max(r.contestsCost(trials)/2, 2*r.costs.overhead) > until {
			return nil
		}
	}
}

// screening returns trials of every hopeful, on as many of the coarse sizes
// as the time allows. The larger sizes go only to those that promise well.
func (r *run) screening(ops []collectives.Op, allowance time.Duration) []bench.Trial {
	var trials []bench.Trial
	for i, bytes := range coarseSizes(r.Scope) {
		more := slices.Clone(trials)
		for _, op := range ops {
			for _, bytes := range r.Plan.sizesOf(op, []int{bytes}) {
				if op != collectives.Barrier || i == 0 {
					more = append(more, r.contest(op, bytes, r.hopefuls(op, bytes))...)
				}
			}
		}
		if i > 1 && !r.Plan.Exhaustive && !r.Plan.isForOneProgram() && portion(r.costs.launch(more)-r.costs.overhead, slowCandidate) > allowance {
			break
		}
		trials = more
	}
	return trials
}

// contest returns trials of the default and some candidates, in random order.
func (r *run) contest(op collectives.Op, bytes int, candidates []collectives.Candidate) []bench.Trial {
	if len(candidates) == 0 {
		return nil
	}
	trials := []bench.Trial{r.timing(op, bytes, collectives.Candidate{})}
	for _, candidate := range candidates {
		trials = append(trials, r.timing(op, bytes, candidate))
	}
	r.random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	return trials
}

// heat returns one pass's trials, smallest sizes first.
func (r *run) heat(ops []collectives.Op, sizes map[collectives.Op][]int, h heat) []bench.Trial {
	var trials []bench.Trial
	for _, op := range ops {
		var paths []path
		for _, safety := range collectives.Levels() {
			paths = append(paths, r.path(op, safety))
		}
		for _, bytes := range r.Plan.sizesOf(op, sizes[op]) {
			candidates := r.contenders(op, bytes, h)
			// The winners so far stay in, so that a rule rests on measurements.
			for _, p := range paths {
				for _, winner := range p.around(bytes) {
					if !winner.IsDefault() && winner.MinBytes <= bytes && !slices.Contains(candidates, winner.Candidate) {
						candidates = append(candidates, winner.Candidate)
					}
				}
			}
			trials = append(trials, r.contest(op, bytes, candidates)...)
		}
	}
	slices.SortStableFunc(trials, func(a, b bench.Trial) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return trials
}
