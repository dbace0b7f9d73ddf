package tuner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
)

const (
	// A layout that only tries the partition's settings needs a pilot's time for checks, and three rounds of two.
	// One that tries a neighbour's rules must confirm them too, and one that is served already must outdo that.
	limitsLaunches, carryLaunches, spotCheckLaunches, recheckLaunches = 8, 20, 24, 14
	// spareShare of the time may be filled with visits that serve no further job.
	spareShare = float64(enoughLaunches) / ampleLaunches
	// searchAgainWorth makes a layout that was searched on an earlier night the last thing to spend time on.
	searchAgainWorth = 1e-6
)

// A Visit is a layout that a sweep means to measure.
type Visit struct {
	Layout
	Depth Depth `json:"depth"`
	// Needs is the least time that it takes.
	Needs time.Duration `json:"needs_ns"`
}

// A planner chooses what to measure. It launches nothing.
type planner struct {
	plan Plan
	// known are the results that jobs would get now, and done how deep this sweep has gone on each layout.
	known []Result
	done  map[Layout]Depth
	timed []paced
	// settings are the partition's.
	settings Settings
	// nodes are those that layouts may share out among them. With 0 they take turns.
	nodes int
	// merges says that merged files must be verified at the end.
	merges bool
}

func newPlanner(s Sweep) planner {
	p := planner{
		plan: s.Plan, known: slices.Clone(s.Current), done: map[Layout]Depth{}, settings: commonestSettings(s.Plan, s.Current),
		nodes: s.Plan.Nodes, merges: s.Vet != nil,
	}
	for _, result := range s.Current {
		if result.Pace.Seconds > 0 {
			p.timed = append(p.timed, paced{result.Layout, result.Scope, result.Pace})
		}
	}
	return p
}

// depthOf returns how deeply a layout is known, or "" if its result lacks what the plan asks for.
// Rules that were found under other settings than the partition's do not merge with their neighbours'.
func (p planner) depthOf(layout Layout) Depth {
	switch result := resultFor(p.known, layout); {
	case result == nil || result.Levels == nil || !result.Scope.Answers(p.plan.ScopeOf(layout)):
		return ""
	case p.lacksSettings(layout):
		return LimitsOnly
	default:
		return cmp.Or(result.Depth, Searched)
	}
}

// lacksSettings reports whether a layout's result has other settings than the partition's.
func (p planner) lacksSettings(layout Layout) bool {
	result := resultFor(p.known, layout)
	return result != nil && !result.Level(collectives.Fast).Settings().Equal(p.settings.On(layout))
}

func (p planner) coverage() coverage {
	c := newCoverage(p.plan)
	for _, result := range p.known {
		if depth := p.depthOf(result.Layout); depth != "" {
			c = c.with(result.Layout, depth)
		}
	}
	return c
}

// schedule returns the visits that serve the most node-hours within some time, in the order
// of their gain for their cost, and the coverage after them. With onlyUnserved none is made
// just to serve a job better.
func (p planner) schedule(within time.Duration, onlyUnserved bool) (visits []Visit, after coverage) {
	var options []Visit
	after, worthless := p.coverage(), map[Layout]bool{}
	for _, layout := range after.candidates(p.plan) {
		options, worthless[layout] = append(options, p.options(layout)...), p.depthOf(layout) == Searched
	}
	reserve := p.mergeReserve()
	for {
		var best []Visit
		bestCoverage, bestRatio := after, 0.0
		share, worth := after.sums()
		for _, visit := range options {
			next, cost := slices.Clone(visits), visit.Needs
			if i := slices.IndexFunc(next, func(v Visit) bool { return v.Layout == visit.Layout }); i < 0 {
				next = append(next, visit)
			} else if quality[visit.Depth] > quality[next[i].Depth] {
				next[i], cost = visit, max(cost-next[i].Needs, time.Millisecond)
			} else {
				continue
			}
			covered := after.with(visit.Layout, visit.Depth)
			nextShare, gain := covered.sums()
			if gain -= worth; worthless[visit.Layout] {
				gain = searchAgainWorth
			}
			if p.makesRules(next) && !p.makesRules(visits) {
				cost += reserve
			}
			if p.nodes > 0 {
				cost *= time.Duration(visit.Nodes())
			}
			ratio, limit := gain/cost.Seconds(), within
			if ratio <= bestRatio || nextShare == share && onlyUnserved {
				continue
			} else if p.makesRules(next) {
				limit -= reserve
			}
			if nextShare == share && len(visits) > 0 {
				limit = portion(limit, spareShare)
			}
			if p.duration(next) <= limit {
				best, bestCoverage, bestRatio = next, covered, ratio
			}
		}
		if best == nil {
			return visits, after
		}
		visits, after = best, bestCoverage
	}
}

// servingAll returns the visits that would serve all that the hosts allow, however long they take.
func (p planner) servingAll() ([]Visit, coverage) { return p.schedule(math.MaxInt64/2, true) }

// makesRules reports whether the merged files may have rules after some visits. Limits alone need no more verifying.
func (p planner) makesRules(visits []Visit) bool {
	return slices.ContainsFunc(p.known, hasRules) || slices.ContainsFunc(visits, func(v Visit) bool { return v.Depth != LimitsOnly })
}

// options returns the ways in which a layout may be visited, the shallowest first.
func (p planner) options(layout Layout) (visits []Visit) {
	unit, known := p.plan.unitOf(layout, p.timed), resultFor(p.known, layout)
	add := func(depth Depth, launches time.Duration) {
		if quality[depth] > quality[p.done[layout]] && (depth == Searched || quality[depth] > quality[p.depthOf(layout)]) {
			visits = append(visits, Visit{Layout: layout, Depth: depth, Needs: launches * unit})
		}
	}
	// Limits alone would be less than such a layout gets from its own result or from merged files.
	isServed := p.isSpanned(layout) || known != nil && hasRules(*known)
	if !isServed && len(p.settings.On(layout)) > 0 {
		add(LimitsOnly, limitsLaunches)
	}
	if guideFor(p.known, layout) != nil && isServed {
		add(Carried, spotCheckLaunches)
	} else if guideFor(p.known, layout) != nil {
		add(Carried, carryLaunches)
	}
	add(Searched, enoughLaunches)
	return visits
}

// isSpanned reports whether a layout has ones of its kind with rules on both sides.
func (p planner) isSpanned(layout Layout) bool {
	has := func(side int) bool {
		return slices.ContainsFunc(p.known, func(r Result) bool { return r.PPN == layout.PPN && r.Compare(layout) == side && hasRules(r) })
	}
	return has(-1) && has(1)
}

// waves groups visits that are made at once.
func (p planner) waves(visits []Visit) [][]Visit {
	return inWaves(visits, func(v Visit) Layout { return v.Layout }, p.nodes)
}

// deepened returns a wave in which no layout waits for the others while it could go deeper.
func (p planner) deepened(wave []Visit) []Visit {
	deeper := slices.Clone(wave)
	for i, visit := range wave {
		for _, option := range p.options(visit.Layout) {
			if visit.Needs < option.Needs && option.Needs <= longest(wave) {
				deeper[i] = option
			}
		}
	}
	return deeper
}

// duration returns the time that some visits take.
func (p planner) duration(visits []Visit) (total time.Duration) {
	for _, wave := range p.waves(visits) {
		total += longest(wave)
	}
	return total
}

func longest(wave []Visit) (needs time.Duration) {
	for _, visit := range wave {
		needs = max(needs, visit.Needs)
	}
	return needs
}

func resultFor(results []Result, layout Layout) *Result {
	for i := range results {
		if results[i].Layout == layout {
			return &results[i]
		}
	}
	return nil
}

func hasAnything(result Result) bool {
	return slices.ContainsFunc(result.Levels, func(l Level) bool { return !l.IsEmpty() })
}

func hasRules(result Result) bool {
	return slices.ContainsFunc(result.Levels, func(l Level) bool { return len(l.Rules) > 0 })
}
