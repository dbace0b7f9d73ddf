package tuner

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/fit/search"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

const (
	// The screening takes launchesPerValue for each value, up to mostScreening. Fewer
	// than fewestScreening can tell only eager limits apart, whose cells are known.
	launchesPerValue, fewestScreening, mostScreening = 4, 8, 96
	// With fewer than fewestBesideLimits, other knobs would only take the time that proving a limit needs.
	fewestBesideLimits = 14
	// A cell's log gain counts up to widestGain, so that one awful value does not hide all others.
	widestGain = 1.0
	// A launch is cut short at patience times the default's time.
	patience = 3
)

// A screening is launches that each moved many knobs.
type screening struct {
	target
	// settled are in force in all of them.
	settled  Settings
	factors  []factor
	trials   []bench.Trial
	cells    []cell
	bands    [][]cell
	launches []screened
	// usual is each cell's median time over the launches.
	usual map[place]float64
	// weights are the cells', and add up to 1.
	weights map[cell]float64
	// halted says that launches fail whatever is set.
	halted bool
	search.Search
	model search.Model
}

// A screened launch has the log time of each cell that it finished. The others were too slow.
type screened struct {
	point    search.Point
	settings Settings
	times    map[place]float64
	missed   []cell
}

// screen tries as many of some factors as the time until allows, in launches that the search picks.
func screen(ctx context.Context, t target, settled Settings, factors []factor, until time.Duration) (*screening, error) {
	s := &screening{target: t, settled: settled, trials: t.sampleTrials(t.screeningSizes())}
	cost := t.costs.launch(s.trials)
	s.enrol(factors, int((until-t.spent)/cost))
	s.cells = cellsOf(s.trials)
	s.bands, s.weights = bandsOf(s.cells, s.factors), t.plan.weightsOf(s.cells)
	for _, band := range s.bands {
		s.Weights = append(s.Weights, s.weightOf(band))
	}
	for start, wanted := t.spent, s.Launches; len(s.trials) > 0 && !s.halted && len(s.launches) < wanted && t.spent+cost <= until; {
		s.Launches = min(wanted, len(s.launches)+int((until-t.spent)/cost))
		if err := s.launchAt(ctx, s.Next(s.observations()), patience*cost); err != nil {
			return nil, err
		}
		if len(s.launches) > 0 {
			cost = (t.spent - start) / time.Duration(len(s.launches))
		}
	}
	if len(s.launches) >= fewestScreening {
		s.model = s.Fit(s.observations())
	}
	return s, nil
}

// enrol takes the eager limits, and as many other factors as some launches can tell apart: the
// site's, those that have gained before, and the likeliest. Chance picks a third, so that nights add up.
func (s *screening) enrol(factors []factor, launches int) {
	urgency := func(f factor) int {
		return slices.Index([]bool{f.isLimit(), f.Site, slices.ContainsFunc(s.guides, func(r Result) bool { return hasKnob(r, f.Name) }), true}, true)
	}
	factors = slices.SortedStableFunc(slices.Values(factors), func(a, b factor) int { return urgency(a) - urgency(b) })
	limits := len(slices.DeleteFunc(slices.Clone(factors), func(f factor) bool { return !f.isLimit() }))
	room := limits
	if launches >= fewestBesideLimits || launches >= fewestScreening && (limits == 0 || s.plan.isForOneProgram()) {
		room = search.Capacity(min(launches, mostScreening))
	}
	if room == limits && room < len(factors) {
		s.noteLimitsAlone()
	} else if room < len(factors) {
		s.note("The budget allowed trying %d of %d knobs. Later sweeps try others, and a larger budget tries more.", room, len(factors))
		rest := factors[room-room/3:]
		s.random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		slices.SortStableFunc(rest, func(a, b factor) int { return urgency(a) - urgency(b) })
	}
	s.factors, s.Random = factors[:min(room, len(factors))], s.random
	values := 0
	// An eager limit can hide a knob that stands in for it. Few launches would miss that, so the likeliest is always modelled.
	likeliest := slices.IndexFunc(s.factors, func(f factor) bool { return !f.isLimit() })
	for i, f := range s.factors {
		isLikely := f.isLimit() || i == likeliest && i > 0 && launches < 4*fewestScreening
		s.Knobs, values = append(s.Knobs, search.Knob{Costs: f.costs, Ordered: f.Ordered, Likely: isLikely}), values+len(f.settings)
	}
	// A lone raised limit has no rival, and is about to be put to the proof anyway.
	if values > 1 || values == 1 && limitByCurves(s.factors[0], nil) < 0 {
		s.Launches = min(max(launchesPerValue*(values+1), fewestScreening), mostScreening)
	}
}

func (t target) noteLimitsAlone() {
	t.note("The budget allowed trying no knob but eager limits. A larger one tries the others.")
}

func (s *screening) settingsAt(point search.Point) (settings Settings) {
	for i, value := range point {
		if value > 0 {
			settings = append(settings, s.factors[i].settings[value-1])
		}
	}
	return settings
}

// launchAt adds a launch. If it fails, the settings that are to blame are not tried again.
func (s *screening) launchAt(ctx context.Context, point search.Point, allowance time.Duration) error {
	var o outcome
	test := func(ctx context.Context, settings Settings) (string, error) {
		request := Request{Phase: Screen, Choices: slices.Concat(s.settled, settings).Choices(), Trials: s.trials}
		launch, err := s.attempt(ctx, request, s.spent+allowance)
		switch o = outcomeOf(launch, s.trials); {
		case len(o.faults) > 0:
			return o.faults[0].String(), err
		case !started(launch):
			return fmt.Sprintf("the benchmark %s while starting", launch.Failure), err
		case len(o.left) > 0:
			return fault{Trial: o.left[0], cause: string(launch.Failure)}.String(), err
		}
		return "", err
	}
	l := screened{point: point, settings: s.settingsAt(point), times: map[place]float64{}}
	cause, err := test(ctx, l.settings)
	if err != nil {
		return err
	} else if cause != "" {
		return s.forbid(ctx, l.settings, cause, test)
	}
	for _, sample := range o.Samples {
		if distance, steady := sample.Distance(); steady {
			l.times[place{sample.Op, sample.Bytes, distance}] = math.Log(max(sample.Value, clockTick))
		}
	}
	l.missed, s.launches = s.cells[len(o.Samples):], append(s.launches, l)
	times := map[place][]float64{}
	for _, l := range s.launches {
		for at, time := range l.times {
			times[at] = append(times[at], time)
		}
	}
	s.usual = map[place]float64{}
	for at, all := range times {
		s.usual[at] = stats.Median(all)
	}
	return nil
}

// forbid rules out those of some settings that fail a test. If the test fails without any, the screening ends.
func (s *screening) forbid(ctx context.Context, settings Settings, cause string, test func(context.Context, Settings) (string, error)) error {
	for tries := 0; ; tries++ {
		if cause, err := test(ctx, nil); err != nil {
			return err
		} else if cause == "" {
			break
		} else if tries == maxStrikes {
			s.note("The knobs were not screened to the end: with none of them set, %s.", cause)
			s.halted = true
			return nil
		}
	}
	blamed, err := culpritsAmong(ctx, s.target, settings, test)
	if len(blamed) == 0 {
		s.note("Once, under %d knobs, %s. It did not happen again, and no knob is blamed.", len(settings), cause)
	}
	for _, f := range s.factors {
		for i, setting := range f.settings {
			if slices.Contains(blamed, setting) {
				f.costs[i] = math.Inf(1)
			}
		}
	}
	return err
}

// gainOf returns a launch's log gain over the usual times on some cells, at some distances.
func (s screening) gainOf(l screened, cells []cell, at ...protocols.Distance) (gain float64, isTimed bool) {
	var weights float64
	for _, c := range cells {
		weight := s.weightOf([]cell{c})
		if slices.Contains(l.missed, c) && len(at) > 1 {
			gain, weights = gain-weight*widestGain, weights+weight
		}
		for _, distance := range at {
			if time, isTimed := l.times[place{c.op, c.bytes, distance}]; isTimed {
				gain, weights = gain+weight*min(max(s.usual[place{c.op, c.bytes, distance}]-time, -widestGain), widestGain), weights+weight
			}
		}
	}
	if weights == 0 {
		return 0, false
	}
	return gain / weights, true
}

func (s screening) observations() (observations []search.Observation) {
	for _, l := range s.launches {
		o := search.Observation{Point: l.point}
		for _, band := range s.bands {
			gain, _ := s.gainOf(l, band, distances...)
			o.Gains = append(o.Gains, gain)
		}
		observations = append(observations, o)
	}
	return observations
}

func (s screening) weightOf(cells []cell) (sum float64) {
	for _, c := range cells {
		sum += s.weights[c]
	}
	return sum
}
