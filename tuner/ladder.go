package tuner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// recheckedShare of a flexible plan's budget may go on verifying again what earlier sweeps published.
const recheckedShare = 0.15

// A climb carries out a flexible plan. It plans anew after each wave of layouts, since
// each tells what the next will cost and what there is to carry.
type climb struct {
	Sweep
	planner
	*runner
	targets map[Layout]target
	results []Result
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
	for {
		left := c.end() - c.spent
		visits, _ := c.schedule(left, false)
		if len(visits) == 0 {
			visits = c.lastResort(left)
		}
		if len(visits) == 0 {
			break
		}
		wave := c.waves(visits)[0]
		// The time that the schedule leaves over is shared out in proportion.
		if _, err := c.visit(ctx, wave, portion(longest(wave), float64(left)/float64(c.duration(visits)))); err != nil {
			return Summary{}, err
		}
	}
	if len(c.results) == 0 {
		return Summary{}, BudgetError{s.Plan.Budget, max(c.enough(), s.Plan.nextBudget())}
	}
	order := append(s.Plan.candidates(), layoutsOfResults(c.results)...)
	slices.SortFunc(c.results, func(a, b Result) int { return slices.Index(order, a.Layout) - slices.Index(order, b.Layout) })
	short, err := s.verifyMerges(ctx, c.runner, c.results, c.timed, c.calm)
	c.results[0].Notes = append(c.results[0].Notes, c.notes...)
	return c.summary(c.short || short), err
}

// end is when the layouts must be through, so that the merged files can be verified.
func (c *climb) end() time.Duration { return c.plan.Budget - c.mergeReserve(c.Vet != nil) }

// lastResort returns a visit for time that the schedule has no use for: the rank count at which
// most winners change, or on a budget too short for anything else, the quickest layout.
func (c *climb) lastResort(left time.Duration) []Visit {
	unit := func(l Layout) time.Duration { return c.plan.unitOf(l, c.timed) }
	if len(c.done) > 0 {
		layout, found := switchingLayout(c.results)
		if !found || len(c.done) > len(c.plan.candidates()) || slices.Contains(c.done, layout) || left < ampleLaunches*unit(layout) {
			return nil
		}
		return []Visit{{Layout: layout, Depth: Searched, Needs: left}}
	}
	quickest := slices.MinFunc(c.plan.Layouts, func(a, b Layout) int { return int(unit(a) - unit(b)) })
	if _, isTimed := c.targets[quickest]; isTimed && left < fewestLaunches*unit(quickest) {
		return nil
	}
	return []Visit{{Layout: quickest, Depth: Searched, Needs: left, isAnchor: true}}
}

// recheck verifies again some of what earlier sweeps published and this one will not search.
// Chance picks them, so that over the nights each has its turn.
func (c *climb) recheck(ctx context.Context) error {
	if c.plan.Extend || len(c.Current) == 0 {
		return nil
	}
	planned, _ := c.schedule(portion(c.end(), 1-recheckedShare), false)
	var visits []Visit
	for _, i := range c.random.Perm(len(c.Current)) {
		result := c.Current[i]
		visit := Visit{Layout: result.Layout, Depth: Rechecked, Needs: recheckLaunches * c.plan.unitOf(result.Layout, c.timed)}
		isPlanned := slices.ContainsFunc(planned, func(v Visit) bool { return v.Layout == result.Layout })
		if !isPlanned && hasAnything(result) && c.plan.fits(result.Layout) && c.duration(append(visits, visit)) <= portion(c.plan.Budget, recheckedShare) {
			visits = append(visits, visit)
		}
	}
	for len(visits) > 0 && c.spent < portion(c.plan.Budget, recheckedShare) {
		wave := c.waves(visits)[0]
		if made, err := c.visit(ctx, wave, longest(wave)); err != nil {
			return err
		} else if made {
			visits = slices.DeleteFunc(visits, func(v Visit) bool { return slices.Contains(wave, v) })
		}
	}
	return nil
}

// visit measures a wave of layouts for some time. If it first has to learn what they cost,
// or whether they disturb each other, it does only that, and the wave is to be planned again.
func (c *climb) visit(ctx context.Context, wave []Visit, allowance time.Duration) (made bool, err error) {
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
	results, until := make([]*Result, len(wave)), c.spent+allowance
	if err := c.together(ctx, layoutsOf(targets), func(ctx context.Context, i int, lane *runner) error {
		t := targets[i]
		t.runner, t.alpha = lane, c.alpha(wave[i])
		result, err := c.measure(ctx, t, wave[i].Depth, until)
		if _, isShort := errors.AsType[BudgetError](err); isShort {
			return nil // a recheck that is left for another night
		} else if err != nil {
			return fmt.Errorf("%s: %w", t.layout, err)
		}
		results[i] = &result
		return nil
	}); err != nil {
		return false, err
	}
	for i, result := range results {
		if c.short = c.short || *targets[i].short; result != nil {
			c.keep(*result)
		}
	}
	return true, nil
}

func (c *climb) measure(ctx context.Context, t target, depth Depth, until time.Duration) (Result, error) {
	current := c.current(t.layout)
	if resultFor(c.results, t.layout) != nil {
		current = nil // a recheck has withdrawn it
	}
	// A layout that is searched again may find another eager limit than its neighbours took from it.
	if c.depthOf(t.layout) != Searched {
		t.guides = c.known
	}
	switch depth {
	case Rechecked:
		return recheck(ctx, t, current, t.spent, until)
	case Carried:
		return carry(ctx, t, current, until)
	}
	return tune(ctx, t, current, until)
}

// alpha returns a visit's false-alarm rate. Until something has been proven on the partition, the
// two anchors and all other layouts have a third each. After that it is no machine with nothing to gain.
func (c *climb) alpha(visit Visit) float64 {
	switch {
	case slices.ContainsFunc(c.known, hasAnything):
		return falseAlarmRate / 2
	case visit.isAnchor:
		return falseAlarmRate / 2 / 3
	}
	return falseAlarmRate / 2 / 3 / float64(len(c.plan.candidates())+1)
}

// keep adds a result. A layout whose tuning a recheck withdrew may be measured anew.
func (c *climb) keep(result Result) {
	isSame := func(r Result) bool { return r.Layout == result.Layout }
	if slices.ContainsFunc(c.results, isSame) {
		result.Standing = Withdraws
	}
	if c.results = append(slices.DeleteFunc(c.results, isSame), result); result.Standing.Publishes() {
		c.known = append(slices.DeleteFunc(slices.Clone(c.known), isSame), result)
	}
	if result.Levels != nil {
		c.done = append(c.done, result.Layout)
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
