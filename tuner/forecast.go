package tuner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/protocols"
)

const (
	// adviceRoom allows for pilots, and for layouts that are slower than foreseen. Budgets are tried in steps of it.
	adviceRoom, mostAdviceSteps = 1.3, 10
	// nearlyAll of what can be served is what advice aims at.
	nearlyAll = 0.99
)

// A Forecast is what a sweep's budget is expected to buy.
type Forecast struct {
	Visits []Visit `json:"visits"`
	// Before and After are the shares of the node-hours that are served, and Most what any budget could reach on these hosts.
	Before float64 `json:"share_before"`
	After  float64 `json:"share_after"`
	Most   float64 `json:"share_at_most"`
	// Hoped is After if higher eager limits gain, which are cheap to carry to other layouts.
	Hoped float64 `json:"share_if_limits_gain"`
	// Unserved is the demand that is left afterwards, the most node-hours first, as shares of all.
	Unserved []Demand `json:"unserved"`
	// Enough, if set, is the budget that the sweep would need instead.
	Enough time.Duration `json:"enough_ns,omitempty"`
	// Widens says that some current results lack collectives or sizes of the plan, and so count as not measured.
	Widens bool `json:"widens"`
	// Assumed says that no launch on the partition has been timed.
	Assumed bool `json:"assumed"`
}

// Forecast plans as Run would. With a Machine it times the default on a small layout or two,
// unless earlier sweeps have. Without one it launches nothing.
func (s Sweep) Forecast(ctx context.Context) (f Forecast, err error) {
	p := newPlanner(s)
	if p.merges = true; s.Machine != nil && len(p.timed) == 0 {
		r := newRunner(s.Machine, s.Plan.Seed, s.Progress)
		for _, transport := range transports {
			if layout, found := s.Plan.anchorOf(transport); found {
				t, err := pilot(ctx, r, s.Plan, s.Library, layout)
				if err != nil {
					return f, fmt.Errorf("%s: %w", layout, err)
				}
				p.timed = append(p.timed, paced{t.layout, t.scope, t.pace()})
			}
		}
	}
	before := p.coverage()
	var after coverage
	most, enough := before, time.Duration(0)
	if s.Plan.climbs() {
		left, anchors := p.opening()
		f.Visits, after = p.schedule(left, false)
		_, hoped := p.hoping(anchors).schedule(left, false)
		f.Hoped, _ = hoped.sums()
		f.Visits = append(slices.DeleteFunc(anchors, func(a Visit) bool {
			return slices.ContainsFunc(f.Visits, func(v Visit) bool { return v.Layout == a.Layout })
		}), f.Visits...)
		_, most = p.servingAll()
		// It takes many schedules, so it is worked out only if it may be said.
		share, _ := after.sums()
		if all, _ := most.sums(); share < nearlyAll*all {
			enough = p.enough()
		}
	} else {
		for _, layout := range s.Plan.Layouts {
			visit := Visit{Layout: layout, Depth: Searched, Needs: enoughLaunches * s.Plan.unitOf(layout, p.timed)}
			f.Visits, most, enough = append(f.Visits, visit), most.with(layout, Searched), enough+visit.Needs
		}
		after, enough = most, roundUp(enough)
	}
	for i, d := range after.demand {
		if !after.served[i] {
			f.Unserved = append(f.Unserved, d)
		}
	}
	f.Widens = slices.ContainsFunc(s.Current, func(r Result) bool { return !r.Scope.Answers(s.Plan.ScopeOf(r.Layout)) })
	f.Before, _ = before.sums()
	f.After, _ = after.sums()
	f.Most, _ = most.sums()
	f.Hoped = max(f.Hoped, f.After)
	if f.Assumed = len(p.timed) == 0; enough > s.Plan.Budget {
		f.Enough = enough
	}
	return f, nil
}

// hoping returns the planner as it would be if the anchors of a new partition found limits.
func (p planner) hoping(anchors []Visit) planner {
	for _, visit := range anchors {
		if transport := transportOf(visit.Layout); !slices.ContainsFunc(p.known, func(r Result) bool { return r.Uses(transport) }) {
			limits := []protocols.Setting{{Transport: transport}}
			p.adopt(Choices{Protocols: limits}.Settings())
			p.known = append(slices.Clip(p.known), Result{
				Layout: visit.Layout, Scope: p.plan.ScopeOf(visit.Layout), Depth: LimitsOnly, Levels: []Level{{Safety: collectives.Fast, Choices: Choices{Protocols: limits}}},
			})
		}
	}
	return p
}

// opening returns the anchors of a sweep that is yet to begin, and the time that they and its rechecks leave.
func (p planner) opening() (left time.Duration, anchors []Visit) {
	if left, anchors = p.plan.Budget, p.anchors(); !p.plan.Extend && len(p.known) > 0 {
		left = portion(left, 1-recheckBudgetShare)
	}
	return left - p.duration(anchors), anchors
}

// enough returns the budget of a sweep that would serve nearly all that the hosts allow, or 0 if all is
// served. That is more than the least, since a sweep also spends on serving the commonest jobs well.
func (p planner) enough() time.Duration {
	p.done, p.plan.Extend = nil, false
	visits, all := p.servingAll()
	if len(visits) == 0 {
		return 0
	}
	most, _ := all.sums()
	p.plan.Budget = p.duration(visits)
	for range mostAdviceSteps {
		p.plan.Budget = portion(p.plan.Budget, adviceRoom)
		left, _ := p.opening()
		_, after := p.schedule(left, false)
		if share, _ := after.sums(); share >= nearlyAll*most {
			break
		}
	}
	return roundUp(portion(p.plan.Budget, adviceRoom))
}

// mergeReserve returns the time to set aside for verifying the files that a flexible plan's results are merged into.
func (p planner) mergeReserve() (reserve time.Duration) {
	if !p.merges {
		return 0
	}
	var all []Result
	for _, layout := range p.plan.Layouts {
		all = append(all, Result{Layout: layout})
	}
	for _, region := range choose.Regions(all, p.plan.Reach) {
		reserve += mergeLaunches * p.plan.unitOf(region.Results[len(region.Results)/2].Layout, p.timed)
	}
	return min(reserve, portion(p.plan.Budget, mergeShare))
}

// summary gives the one piece of advice on the budget.
func (c *climb) summary(short bool) Summary {
	summary := Summary{Results: c.results, Spent: c.spent}
	c.done = nil
	share, _ := c.coverage().sums()
	_, all := c.servingAll()
	if most, _ := all.sums(); share < nearlyAll*most {
		summary.Advised = max(c.enough(), c.plan.Budget)
		// What was cut short on this budget would be again.
		if slices.ContainsFunc(c.results, func(r Result) bool { return r.Standing == Inconclusive && r.Depth == Searched }) {
			summary.Advised = max(summary.Advised, c.plan.nextBudget())
		}
		return summary.advising("The measured layouts speak for %.0f%% of the node-hours. Another sweep goes on from here, and with --budget %s would reach about %.0f%%.",
			100*share, summary.Advised, 100*most)
	} else if short {
		summary.Advised = c.plan.Budget
		return summary.advising("Some steps ran out of time. Another sweep with --budget %s goes on from here.", summary.Advised)
	}
	return summary
}

func (s Summary) advising(format string, args ...any) Summary {
	last := &s.Results[len(s.Results)-1]
	last.Notes = append(last.Notes, fmt.Sprintf(format, args...))
	return s
}
