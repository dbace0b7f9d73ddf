package tuner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/protocols"
)

// A partition has one eager limit for each transport. It is the likeliest gain and the cheapest to
// carry, and only rules that were found under the same limits can share a file. So it is looked
// for first, on one small layout: the transport's anchor.
const (
	// anchorNodes is the fewest that speak for larger layouts. Two have algorithms of their own.
	anchorNodes = 3
	// An anchor may take mostAnchorLaunches, and is not worth starting with under fewestAnchorLaunches.
	fewestAnchorLaunches, mostAnchorLaunches = 26, 100
	// anchorShare of the budget may go on the first anchor, and laterAnchorShare on one that waits for its turn.
	// To get its fewest launches it may take anchorStretch times that.
	anchorStretch                 = 1.5
	anchorShare, laterAnchorShare = 0.22, 0.06
)

// commonestLimits returns for each transport the limit that most results have, if it is still allowed.
func commonestLimits(plan Plan, results []Result) (limits []protocols.Setting) {
	for _, transport := range transports {
		var commonest protocols.Setting
		counts := map[protocols.Setting]int{}
		for _, result := range results {
			for _, s := range result.Level(collectives.Fast).Protocols {
				if s.Transport != transport || !plan.allows(s) {
					continue
				}
				if counts[s]++; counts[s] > counts[commonest] {
					commonest = s
				}
			}
		}
		if len(counts) > 0 {
			limits = append(limits, commonest)
		}
	}
	return limits
}

// limitsOn returns those of the partition's limits that a layout would feel.
func (p planner) limitsOn(layout Layout) []protocols.Setting {
	return slices.DeleteFunc(slices.Clone(p.limits), func(s protocols.Setting) bool { return !layout.Uses(s.Transport) })
}

func (p planner) limitOf(transport protocols.Transport) []protocols.Setting {
	return slices.DeleteFunc(slices.Clone(p.limits), func(s protocols.Setting) bool { return s.Transport != transport })
}

// adopt makes some limits the partition's. Unless they replace, they are taken only for transports that have none.
func (p *planner) adopt(limits []protocols.Setting, replace bool) {
	for _, limit := range limits {
		if replace || len(p.limitOf(limit.Transport)) == 0 {
			p.limits = append(slices.DeleteFunc(slices.Clone(p.limits), func(s protocols.Setting) bool { return s.Transport == limit.Transport }), limit)
		}
	}
	slices.SortFunc(p.limits, func(a, b protocols.Setting) int {
		return slices.Index(transports, a.Transport) - slices.Index(transports, b.Transport)
	})
}

// anchorOf returns the smallest layout of a few nodes for the network, and the fullest node for shared memory.
func (p Plan) anchorOf(transport protocols.Transport) (Layout, bool) {
	fitting := slices.DeleteFunc(slices.Clone(p.Layouts), func(l Layout) bool { return !l.Uses(transport) || transportOf(l) != transport })
	if len(fitting) == 0 {
		return Layout{}, false
	} else if transport == protocols.SharedMemory {
		return slices.MaxFunc(fitting, Layout.Compare), true
	}
	return slices.MinFunc(fitting, func(a, b Layout) int {
		return cmp.Or(min(b.Nodes(), anchorNodes)-min(a.Nodes(), anchorNodes), a.Compare(b))
	}), true
}

// transportOf returns the slowest that a layout uses.
func transportOf(layout Layout) protocols.Transport {
	if layout.Nodes() > 1 {
		return protocols.Network
	}
	return protocols.SharedMemory
}

// anchors returns the visits that look for limits. A limit that the partition has is
// challenged only once no further job can be served.
func (p planner) anchors() (visits []Visit) {
	unserved, _ := p.servingAll()
	for _, transport := range transports {
		layout, found := p.plan.anchorOf(transport)
		wasMeasured := slices.ContainsFunc(p.known, func(r Result) bool { return r.Uses(transport) })
		if !found || wasMeasured && (p.plan.Extend || len(p.limitOf(transport)) > 0 && len(unserved) > 0) {
			continue
		}
		share, unit := anchorShare, p.plan.unitOf(layout, p.timed)
		if len(visits) > 0 && len(p.waves(append(visits, Visit{Layout: layout}))) > 1 {
			share = laterAnchorShare
		}
		needs := min(max(portion(p.plan.Budget, share), fewestAnchorLaunches*unit), mostAnchorLaunches*unit)
		if needs <= portion(p.plan.Budget, anchorStretch*share) {
			visits = append(visits, Visit{Layout: layout, Depth: LimitsOnly, Needs: needs})
		}
	}
	return visits
}

// findLimits visits the anchors. On a budget too short for any, searches look for the limits themselves.
func (c *climb) findLimits(ctx context.Context) error {
	for _, transport := range transports {
		// What is assumed of a launch must not rule an anchor out.
		if layout, found := c.plan.anchorOf(transport); found && len(c.timed) == 0 {
			if err := c.pilot(ctx, []Layout{layout}); err != nil {
				return err
			}
		}
	}
	var visited []Layout
	for {
		visits := slices.DeleteFunc(c.anchors(), func(v Visit) bool { return slices.Contains(visited, v.Layout) })
		if len(visits) == 0 {
			break
		}
		wave := c.waves(visits)[0]
		ready, err := c.prepare(ctx, wave)
		if ready {
			for _, visit := range wave {
				visited = append(visited, visit.Layout)
			}
			err = c.anchor(ctx, wave)
		}
		if err != nil {
			return err
		}
	}
	if len(visited) > 0 || len(c.limits) > 0 {
		c.settled = transports
	}
	return nil
}

func (c *climb) anchor(ctx context.Context, wave []Visit) error {
	until := c.spent + longest(wave)
	results, err := c.sideBySide(ctx, wave, func(ctx context.Context, t target, _ Visit) (Result, error) {
		t.alpha = falseAlarmRate / 2 / 3
		return seekLimit(ctx, t, c.limitOf(transportOf(t.layout)), until)
	})
	for _, result := range results {
		if result.Standing.Publishes() {
			c.adopt(result.Level(collectives.Fast).Protocols, true)
		}
		// It says nothing of the algorithms, so it stands for the layout only if that has nothing else.
		if !hasAnything(result) || c.standingFor(result.Layout) != nil || !result.Standing.Publishes() {
			c.sought = append(c.sought, result)
			continue
		}
		result.Standing = First
		c.keep(result)
	}
	return err
}

// seekLimit looks for the limit of a layout's slowest transport, and compares it with the one that it has.
func seekLimit(ctx context.Context, t target, has []protocols.Setting, until time.Duration) (Result, error) {
	t.settled = slices.DeleteFunc(slices.Clone(transports), func(other protocols.Transport) bool { return other == transportOf(t.layout) })
	latest := until - verifyLaunches*t.unit()
	limits, err := tuneProtocols(ctx, t, t.spent+portion(latest-t.spent, 1/(1+proofShare)), latest)
	if err != nil {
		return Result{}, err
	}
	var current *Result
	if len(has) > 0 {
		current = &Result{Layout: t.layout, Scope: t.scope, Depth: LimitsOnly}
		for _, safety := range collectives.Levels() {
			current.Levels = append(current.Levels, Level{Safety: safety, Choices: Choices{Protocols: has}})
		}
	} else if len(limits.proven) > 0 {
		until = min(until, t.spent+portion(limitsLaunches*t.unit(), carriedStretch))
	}
	var verified verification
	if len(limits.settings) > 0 && !slices.Equal(limits.settings, has) {
		if verified, err = verify(ctx, t, draft{eagerLimits: limits, rules: ruleSets{}}, current, until); err != nil {
			return Result{}, err
		}
	}
	result := t.result(LimitsOnly, nil, NotBetter)
	if result.Crossings = limits.crossings; verified.measured != nil {
		result.Levels, result.Standing = decide(t, LimitsOnly, verified, current)
	}
	// Every layout must be measured again under a new limit, so it must gain on the whole.
	if m := verified.measured; result.Standing == Better &&
		m.of(result.Level(collectives.Fast).Choices).gain(m.of(Choices{Protocols: has}), isCollective).Mean < math.Log(minGain) {
		result.Standing = NotBetter
	}
	return result, nil
}
