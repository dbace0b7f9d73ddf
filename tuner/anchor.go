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

// A partition has one eager limit for each transport, and one value of each other knob. They are the likeliest
// gain and the cheapest to carry, and only rules that were found under the same settings can share a
// file. So a transport's are looked for first, on one small layout: its anchor.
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

// settingsOf returns those of some settings that are looked for on a transport's anchor.
func (p Plan) settingsOf(transport protocols.Transport, settings Settings) Settings {
	return settings.Where(func(s Setting) bool { return p.homeOf(s.Transport) == transport })
}

// commonestSettings returns for each transport the settings that most results have, if they are still allowed.
func commonestSettings(plan Plan, results []Result) (settings Settings) {
	for _, transport := range transports {
		var commonest Settings
		counts := map[string]int{}
		for _, result := range results {
			own := plan.settingsOf(transport, result.Level(collectives.Fast).Settings())
			if len(own) == 0 || len(own.Where(plan.allows)) < len(own) || !result.Uses(transport) {
				continue
			}
			if counts[listOf(own)]++; counts[listOf(own)] > counts[listOf(commonest)] {
				commonest = own
			}
		}
		settings = append(settings, commonest...)
	}
	return settings
}

// adopt makes some settings the partition's, for the transports that have none.
func (p *planner) adopt(settings Settings) {
	for _, transport := range transports {
		if len(p.plan.settingsOf(transport, p.settings)) == 0 {
			p.settings = slices.Concat(p.settings, p.plan.settingsOf(transport, settings))
		}
	}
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

// anchors returns the visits that look for settings. Those that the partition has are
// challenged only once no further job can be served.
func (p planner) anchors() (visits []Visit) {
	unserved, _ := p.servingAll()
	for _, transport := range transports {
		layout, found := p.plan.anchorOf(transport)
		wasMeasured := slices.ContainsFunc(p.known, func(r Result) bool { return r.Uses(transport) })
		if !found || wasMeasured && (p.plan.Extend || len(p.plan.settingsOf(transport, p.settings)) > 0 && len(unserved) > 0) {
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

// findSettings visits the anchors. On a budget too short for any, searches look for the settings themselves.
func (c *climb) findSettings(ctx context.Context) error {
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
	if len(visited) > 0 || len(c.settings) > 0 {
		c.settled = transports
	}
	return nil
}

func (c *climb) anchor(ctx context.Context, wave []Visit) error {
	until := c.spent + longest(wave)
	results, err := c.sideBySide(ctx, wave, func(ctx context.Context, t target, _ Visit) (Result, error) {
		t.alpha = falseAlarmRate / 2 / 3
		t.guides = c.known
		return seekSettings(ctx, t, c.settings, until)
	})
	for _, result := range results {
		transport := transportOf(result.Layout)
		if own := c.plan.settingsOf(transport, result.Level(collectives.Fast).Settings()); len(own) > 0 && result.Standing.Publishes() || result.Standing == Withdraws {
			c.settings = append(c.settings.Without(c.plan.settingsOf(transport, c.settings)...), own...)
		}
		if result.Standing == Withdraws {
			c.keep(result)
			continue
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

// seekSettings looks for those of a layout's slowest transport, and compares them with the partition's.
func seekSettings(ctx context.Context, t target, partition Settings, until time.Duration) (Result, error) {
	t.settled = slices.DeleteFunc(slices.Clone(transports), func(other protocols.Transport) bool { return other == transportOf(t.layout) })
	own := t.plan.settingsOf(transportOf(t.layout), partition)
	t.given = partition.Without(own...).Where(func(s Setting) bool { return s.Transport == "" })
	has, latest := slices.Concat(t.given, own), until-verifyLaunches*t.unit()
	found, err := tuneKnobs(ctx, t, t.spent+portion(latest-t.spent, 1/(1+proofShare)), latest)
	if err != nil {
		return Result{}, err
	}
	var current *Result
	if len(own) > 0 {
		current = &Result{Layout: t.layout, Scope: t.scope, Depth: LimitsOnly}
		for _, safety := range collectives.Levels() {
			current.Levels = append(current.Levels, Level{Safety: safety, Choices: has.At(safety).Choices()})
		}
	} else if len(found.doubts) == 0 {
		until = min(until, t.spent+portion(limitsLaunches*t.unit(), carriedStretch))
	}
	var verified verification
	if len(found.settings) > len(t.given) && !found.settings.Equal(has) {
		if verified, err = verify(ctx, t, draft{parameters: found, rules: ruleSets{}}, current, until); err != nil {
			return Result{}, err
		}
	}
	result := t.result(LimitsOnly, nil, NotBetter)
	if result.Crossings, result.Screened = found.crossings, found.screened; verified.measured != nil {
		result.Levels, result.Standing = decide(t, LimitsOnly, verified, current)
	}
	// Every layout must be measured again under new settings, so they must gain on the whole.
	if m := verified.measured; result.Standing == Better &&
		m.of(result.Level(collectives.Fast).Choices).gain(m.of(has.Choices()), isCollective).Mean < math.Log(minGain) {
		result.Standing = NotBetter
	}
	if result.Standing.Publishes() {
		err = measureFloods(ctx, t, result.Levels)
	}
	return result, err
}
