package tuner

import (
	"slices"
	"time"
)

const (
	// A layout that only tries a neighbour's eager limits needs a pilot's time for checks, and three rounds
	// of two. One that is served already must also outdo that.
	carryLaunches, spotCheckLaunches, recheckLaunches = 9, 20, 14
	// anchorNodes is the fewest on which a search speaks for larger layouts. Two have algorithms of their own.
	anchorNodes = 3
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
	// isAnchor says that others wait for what it finds.
	isAnchor bool
}

// A planner chooses what to measure. It launches nothing.
type planner struct {
	plan Plan
	// known are the results that jobs would get now, and done the layouts that this sweep is through with.
	known []Result
	done  []Layout
	timed []paced
	// nodes are those that layouts may share out among them. With 0 they take turns.
	nodes int
}

func newPlanner(s Sweep) planner {
	p := planner{plan: s.Plan, known: slices.Clone(s.Current), nodes: s.Plan.Nodes}
	for _, result := range s.Current {
		if result.Pace.Seconds > 0 {
			p.timed = append(p.timed, paced{result.Layout, result.Scope, result.Pace})
		}
	}
	return p
}

// depthOf returns how deeply a layout is known, or "" if its result lacks what the plan asks for.
func (p planner) depthOf(layout Layout) Depth {
	switch result := resultFor(p.known, layout); {
	case result == nil || result.Levels == nil || !result.Scope.Covers(p.plan.ScopeOf(layout)):
		return ""
	case result.Depth == Carried:
		return Carried
	}
	return Searched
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
	units, candidates := map[Layout]time.Duration{}, slices.DeleteFunc(p.plan.candidates(), func(l Layout) bool { return slices.Contains(p.done, l) })
	for _, layout := range candidates {
		units[layout] = p.plan.unitOf(layout, p.timed)
	}
	for after = p.coverage(); ; {
		var best []Visit
		bestCoverage, bestRatio := after, 0.0
		share, worth := after.sums()
		for _, layout := range candidates {
			for _, visit := range p.options(layout, units[layout], visits) {
				next, cost := slices.Clone(visits), visit.Needs
				if i := slices.IndexFunc(next, func(v Visit) bool { return v.Layout == layout }); i >= 0 {
					next[i], cost = visit, max(cost-next[i].Needs, time.Millisecond)
				} else {
					next = append(next, visit)
				}
				takes := p.duration(next)
				if takes > within {
					continue
				}
				covered := after.with(layout, visit.Depth)
				nextShare, nextWorth := covered.sums()
				if nextShare == share && (onlyUnserved || takes > portion(within, spareShare) && len(visits) > 0) {
					continue
				}
				if p.nodes > 0 {
					cost *= time.Duration(layout.Nodes())
				}
				if ratio := p.gain(visit, nextWorth-worth) / cost.Seconds(); ratio > bestRatio {
					best, bestCoverage, bestRatio = next, covered, ratio
				}
			}
		}
		if best == nil {
			return visits, after
		}
		visits, after = best, bestCoverage
	}
}

func (p planner) gain(visit Visit, worth float64) float64 {
	if p.depthOf(visit.Layout) == Searched {
		return searchAgainWorth
	}
	return worth
}

// options returns the ways in which a layout may be visited after some others.
func (p planner) options(layout Layout, unit time.Duration, visits []Visit) []Visit {
	search := Visit{Layout: layout, Depth: Searched, Needs: enoughLaunches * unit}
	if i := slices.IndexFunc(visits, func(v Visit) bool { return v.Layout == layout }); i >= 0 {
		if visits[i].Depth == Searched {
			return nil
		}
		return []Visit{search}
	}
	guide, isAwaited := nearestLike(p.known, layout), slices.ContainsFunc(visits, func(v Visit) bool { return v.isAnchor && isLike(v.Layout, layout) })
	switch {
	case p.depthOf(layout) != "":
	case guide == nil && !isAwaited:
		if search.isAnchor = true; layout.Nodes() > 1 && layout.Nodes() < anchorNodes && p.plan.fits(Layout{Ranks: anchorNodes, PPN: 1}) {
			return nil
		}
	case isAwaited || hasAnything(*guide):
		launches := time.Duration(carryLaunches)
		if p.isSpanned(layout) {
			launches = spotCheckLaunches
		}
		return []Visit{{Layout: layout, Depth: Carried, Needs: launches * unit}, search}
	}
	return []Visit{search}
}

// isSpanned reports whether a layout has known ones of its kind on both sides.
func (p planner) isSpanned(layout Layout) bool {
	has := func(side int) bool {
		return slices.ContainsFunc(p.known, func(r Result) bool { return r.PPN == layout.PPN && r.Compare(layout) == side })
	}
	return has(-1) && has(1)
}

// waves groups visits that are made at once. Anchors come before all others.
func (p planner) waves(visits []Visit) [][]Visit {
	layoutOf := func(v Visit) Layout { return v.Layout }
	anchors := slices.DeleteFunc(slices.Clone(visits), func(v Visit) bool { return !v.isAnchor })
	others := slices.DeleteFunc(slices.Clone(visits), func(v Visit) bool { return v.isAnchor })
	return append(inWaves(anchors, layoutOf, p.nodes), inWaves(others, layoutOf, p.nodes)...)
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
	if i := slices.IndexFunc(results, func(r Result) bool { return r.Layout == layout }); i >= 0 {
		return &results[i]
	}
	return nil
}

func hasAnything(result Result) bool {
	return slices.ContainsFunc(result.Levels, func(l Level) bool { return !l.IsEmpty() })
}
