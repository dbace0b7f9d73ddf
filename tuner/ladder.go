package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/protocols"
)

// carriedStretch bounds the time of a wave that looks for nothing new, since a search may use what it leaves.
const carriedStretch = 1.3

// A climb carries out a flexible plan. It plans anew after each wave of layouts, since
// each tells what the next will cost and what there is to carry.
type climb struct {
	Sweep
	planner
	*runner
	targets map[Layout]target
	results []Result
	// settled are the transports whose settings have been looked for.
	settled []protocols.Transport
	// sought are the anchors' results that do not stand for their layouts.
	sought []Result
	// calm is the most nodes that were seen to be busy without disturbing each other.
	calm  int
	notes []string
	short bool
}

func (s Sweep) climb(ctx context.Context) (Summary, error) {
	c := &climb{Sweep: s, planner: newPlanner(s), runner: newRunner(s.Machine, s.Plan.Seed, s.Progress), targets: map[Layout]target{}}
	if err := c.recheck(ctx); err != nil {
		return Summary{}, err
	}
	if err := c.findSettings(ctx); err != nil {
		return Summary{}, err
	}
	for more := true; more; {
		var err error
		if more, err = c.step(ctx); err != nil {
			return Summary{}, err
		}
	}
	if len(c.results) == 0 {
		return Summary{}, BudgetError{s.Plan.Budget, max(c.enough(), s.Plan.nextBudget())}
	}
	order := slices.Concat(s.Plan.Layouts, layoutsOfResults(c.results))
	slices.SortFunc(c.results, func(a, b Result) int { return slices.Index(order, a.Layout) - slices.Index(order, b.Layout) })
	short, err := s.verifyMerges(ctx, c.runner, c.results, c.timed, c.calm)
	for _, anchor := range c.sought {
		if own := resultFor(c.results, anchor.Layout); own != nil {
			inherit(own, anchor)
			continue
		}
		for _, note := range anchor.Notes {
			c.notes = append(c.notes, fmt.Sprintf("On %s: %s", anchor.Layout, note))
		}
	}
	c.results[0].Notes = append(c.results[0].Notes, c.notes...)
	return c.summary(c.short || short), err
}

// step plans the time that is left, and does what comes first. It reports whether there was anything.
func (c *climb) step(ctx context.Context) (bool, error) {
	left := c.plan.Budget - c.spent
	visits, _ := c.schedule(left, false)
	if len(visits) == 0 {
		visits = c.lastResort(left - c.mergeReserve())
	}
	if len(visits) == 0 {
		return false, nil
	}
	// If the dearest is dearer than foreseen, the others must leave it time.
	dearest := slices.MaxFunc(visits, func(a, b Visit) int {
		return cmp.Compare(c.plan.unitOf(a.Layout, c.timed), c.plan.unitOf(b.Layout, c.timed))
	})
	if _, isTimed := c.targets[dearest.Layout]; !isTimed {
		return true, c.pilot(ctx, []Layout{dearest.Layout})
	}
	wave := c.deepened(c.waves(visits)[0])
	if ready, err := c.prepare(ctx, wave); !ready {
		return true, err
	}
	if c.makesRules(visits) {
		left -= c.mergeReserve()
	}
	// The time that the schedule leaves over is shared out in proportion.
	stretch := float64(left) / float64(c.duration(visits))
	if !slices.ContainsFunc(wave, func(v Visit) bool { return v.Depth == Searched }) {
		stretch = min(max(stretch*spareShare, 1), carriedStretch)
	}
	return true, c.visit(ctx, wave, portion(longest(wave), stretch))
}

// lastResort returns a visit for time that the schedule has no use for: the rank count at which
// most winners change, or on a budget too short for anything else, the quickest layout.
func (c *climb) lastResort(left time.Duration) []Visit {
	unit := func(l Layout) time.Duration { return c.plan.unitOf(l, c.timed) }
	if len(c.done) > 0 {
		layout, found := switchingLayout(c.results)
		if !found || len(c.done) > len(c.plan.Layouts) || c.done[layout] != "" || left < ampleLaunches*unit(layout) {
			return nil
		}
		return []Visit{{Layout: layout, Depth: Searched, Needs: left}}
	}
	quickest := slices.MinFunc(c.plan.Layouts, func(a, b Layout) int { return cmp.Compare(unit(a), unit(b)) })
	if _, isTimed := c.targets[quickest]; isTimed && left < fewestLaunches*unit(quickest) || left <= 0 {
		return nil
	}
	return []Visit{{Layout: quickest, Depth: Searched, Needs: left}}
}

// prepare learns what a wave's layouts cost, or else whether they disturb each other. If it
// had to, the wave is not ready, and is to be planned again.
func (c *climb) prepare(ctx context.Context, wave []Visit) (ready bool, err error) {
	var targets []target
	var untimed []Layout
	nodes := 0
	for _, visit := range wave {
		t, isTimed := c.targets[visit.Layout]
		if targets, nodes = append(targets, t), nodes+visit.Nodes(); !isTimed {
			untimed = append(untimed, visit.Layout)
		}
	}
	if len(untimed) > 0 {
		return false, c.pilot(ctx, untimed)
	} else if len(wave) > 1 && nodes > recheckedLoad*c.calm {
		return false, c.checkCalm(ctx, targets, nodes)
	}
	return true, nil
}

// sideBySide does some work on each layout of a wave that is ready, and returns what it found.
func (c *climb) sideBySide(ctx context.Context, wave []Visit, work func(context.Context, target, Visit) (Result, error)) ([]Result, error) {
	targets, results := make([]target, len(wave)), make([]Result, len(wave))
	for i, visit := range wave {
		targets[i] = c.targets[visit.Layout].anew()
	}
	err := c.together(ctx, layoutsOf(targets), func(ctx context.Context, i int, lane *runner) (err error) {
		targets[i].runner = lane
		results[i], err = work(ctx, targets[i], wave[i])
		// A recheck that does not fit is left for another night.
		if _, isShort := errors.AsType[BudgetError](err); err != nil && !isShort {
			return fmt.Errorf("%s: %w", wave[i].Layout, err)
		}
		return nil
	})
	c.short = c.short || slices.ContainsFunc(targets, func(t target) bool { return *t.short })
	return slices.DeleteFunc(results, func(r Result) bool { return r.Standing == "" }), err
}

// visit measures a wave of layouts for some time.
func (c *climb) visit(ctx context.Context, wave []Visit, allowance time.Duration) error {
	until, settings := c.spent+allowance, c.settings
	results, err := c.sideBySide(ctx, wave, func(ctx context.Context, t target, visit Visit) (Result, error) {
		t.alpha, t.guides, t.given, t.settled = c.alpha(), c.known, c.settings.On(t.layout), c.settled
		switch current := c.standingFor(t.layout); visit.Depth {
		case Rechecked:
			return recheck(ctx, t, current, t.spent, until)
		case LimitsOnly:
			return carry(ctx, t, nil, current, until)
		case Carried:
			if current != nil && hasRules(*current) {
				return carry(ctx, t, current, current, until)
			}
			return carry(ctx, t, guideFor(c.known, t.layout), current, until)
		default:
			return tune(ctx, t, current, until)
		}
	})
	for _, result := range results {
		c.keep(result)
	}
	if !c.settings.Equal(settings) {
		c.reopen()
	}
	return err
}

// reopen lets the layouts that were measured before a search found the partition's settings start
// afresh. Until one has tried those, the jobs around it get none.
func (c *climb) reopen() {
	for layout := range c.done {
		if c.lacksSettings(layout) {
			delete(c.done, layout)
			delete(c.targets, layout)
		}
	}
}

// standingFor returns what a layout would be served if the sweep ended now, as far as that has been verified.
func (c *climb) standingFor(layout Layout) *Result {
	if own := resultFor(c.known, layout); own == nil {
		return c.servedTo(layout)
	} else if own.Levels != nil {
		return own
	}
	return nil // a recheck has withdrawn it
}

// alpha returns a search's false-alarm rate. Until something has been proven on the partition, each
// transport's settings and all searches have a third. After that it is no machine with nothing to gain.
func (c *climb) alpha() float64 {
	if slices.ContainsFunc(c.known, hasAnything) {
		return falseAlarmRate / 2
	}
	return falseAlarmRate / 2 / 3 / float64(len(c.plan.Layouts)+min(len(c.plan.Demand), 2*mostAsked)+1)
}

// keep adds a result. A later one of the same layout takes an earlier one's place if it is to be published.
func (c *climb) keep(result Result) {
	if result.Levels != nil {
		c.done[result.Layout] = result.Depth
	}
	if earlier := resultFor(c.results, result.Layout); earlier == nil {
		c.results = append(c.results, result)
	} else if earlier.Standing.Publishes() && !result.Standing.Publishes() {
		earlier.Notes = result.Notes
	} else {
		if earlier.Standing.Publishes() && result.Standing != Withdraws {
			result.Standing = earlier.Standing
		}
		inherit(&result, *earlier)
		*earlier = result
	}
	if result.Standing.Publishes() {
		c.known = append(slices.DeleteFunc(slices.Clone(c.known), func(r Result) bool { return r.Layout == result.Layout }), result)
		c.adopt(result.Level(collectives.Fast).Settings())
	}
}

// inherit gives a result what an anchor learned on its layout of the settings that it carries.
func inherit(result *Result, anchor Result) {
	if result.Crossings = append(result.Crossings, anchor.Crossings...); result.Screened == nil {
		result.Screened = anchor.Screened
	}
	for _, level := range result.Levels {
		if found := anchor.Level(level.Safety); level.Verified != nil && found.Verified != nil && level.Verified.Floods == nil && len(found.Settings().Without(level.Settings()...)) == 0 {
			level.Verified.Floods = found.Verified.Floods
			for i, effect := range level.Verified.Knobs {
				if j := slices.IndexFunc(found.Verified.Knobs, func(e Effect) bool { return e.Name == effect.Name }); j >= 0 {
					level.Verified.Knobs[i] = found.Verified.Knobs[j]
				}
			}
		}
	}
}

// pilot times some layouts at once. If that fails they take turns from then on, and the fault may show again.
func (c *climb) pilot(ctx context.Context, layouts []Layout) error {
	targets := make([]target, len(layouts))
	err := c.together(ctx, layouts, func(ctx context.Context, i int, lane *runner) (err error) {
		if targets[i], err = pilot(ctx, lane, c.plan, c.Library, layouts[i]); err != nil {
			return fmt.Errorf("%s: %w", layouts[i], err)
		}
		return nil
	})
	if _, stuck := errors.AsType[*StartError](err); stuck && len(layouts) > 1 {
		c.calm = 0
		c.takeTurns("launches did not start side by side")
		return nil
	} else if err != nil {
		return err
	}
	for _, t := range targets {
		c.targets[t.layout] = t
		c.timed = append(slices.DeleteFunc(c.timed, func(p paced) bool { return p.Layout == t.layout }), paced{t.layout, t.scope, t.pace()})
	}
	return nil
}

func (c *climb) checkCalm(ctx context.Context, targets []target, nodes int) error {
	slowdown, err := slowdownTogether(ctx, c.runner, targets)
	if slowdown > disturbance {
		c.takeTurns(fmt.Sprintf("side by side on %d nodes, large calls took %.2f times as long as alone", nodes, slowdown))
	} else {
		c.calm = nodes
	}
	return err
}

// takeTurns keeps waves to as many nodes as were calm, which may be none.
func (c *climb) takeTurns(why string) {
	c.nodes, c.notes = c.calm, append(c.notes, fmt.Sprintf("Fewer layouts were measured at a time than the hosts hold: %s.", why))
}

func layoutsOfResults(results []Result) (layouts []Layout) {
	for _, result := range results {
		layouts = append(layouts, result.Layout)
	}
	return layouts
}
