package terminal

import (
	"slices"
	"strings"
	"time"

	"switchpoint/internal/report"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// A Plan is what a sweep would measure.
type Plan struct {
	Partition     string            `json:"partition"`
	Library       string            `json:"library"`
	BudgetSeconds float64           `json:"budget_seconds"`
	NodeHours     float64           `json:"node_hours"`
	Nodes         []store.Node      `json:"nodes"`
	Inherited     []tuning.Variable `json:"inherited"`
	// Flexible says that later layouts are measured only as the budget allows.
	Flexible bool            `json:"flexible"`
	Layouts  []PlannedLayout `json:"layouts"`
	Forecast tuner.Forecast  `json:"forecast"`
}

// A PlannedLayout is one layout of a plan.
type PlannedLayout struct {
	tuning.Layout
	Scope          tuning.Scope `json:"scope"`
	Candidates     int          `json:"candidates"`
	Oversubscribed bool         `json:"oversubscribed"`
}

// PlanOf describes a sweep that has been prepared.
func PlanOf(partition string, p sweep.Prepared, forecast tuner.Forecast) Plan {
	plan, library, nodes := p.Plan, p.Machine.Library, p.Nodes
	described := Plan{
		Partition: partition, Library: library.Describe().ID, BudgetSeconds: plan.Budget.Seconds(), NodeHours: plan.Budget.Hours() * float64(len(nodes)),
		Nodes: nodes, Inherited: p.Inherited, Flexible: plan.Flexible, Forecast: forecast,
	}
	layouts := slices.Clone(plan.Layouts)
	for _, visit := range forecast.Visits {
		if !slices.Contains(layouts, visit.Layout) {
			layouts = append(layouts, visit.Layout)
		}
	}
	for _, layout := range layouts {
		planned := PlannedLayout{Layout: layout, Scope: plan.ScopeOf(layout)}
		for _, op := range planned.Scope.Collectives {
			planned.Candidates += len(library.Offers(op, layout))
		}
		for _, node := range nodes[:layout.Nodes()] {
			planned.Oversubscribed = planned.Oversubscribed || layout.PPN > node.Cores
		}
		described.Layouts = append(described.Layouts, planned)
	}
	return described
}

func (plan Plan) String() string {
	p := newPage()
	p.line("Would sweep %s on %s for up to %s.\n", plan.Library, plan.Partition, time.Duration(plan.BudgetSeconds*float64(time.Second)))
	p.line("Hosts:\t%d, the first with %d cores (%s)", len(plan.Nodes), plan.Nodes[0].Cores, plan.Nodes[0].Processor)
	p.line("Node-hours:\tabout %s", units.Number(plan.NodeHours, 3))
	p.line("Collectives:\t%v", plan.Layouts[0].Scope.Collectives)
	for _, variable := range plan.Inherited {
		p.line("Inherited:\t%s", variable)
	}
	p.line("\nLAYOUT\tSIZES\tCANDIDATES\tWOULD BE TRIED")
	for _, l := range plan.Layouts {
		p.line("%s%s\t%s\t%d\t%s", l.Layout, report.Oversubscribed(l.Oversubscribed), units.Range(l.Scope.MinBytes, l.Scope.MaxBytes), l.Candidates,
			Tried(plan.Forecast, l.Layout))
	}
	for _, l := range plan.Layouts {
		for _, c := range l.Scope.Caps {
			if slices.Contains(l.Scope.Collectives, c.Op) {
				p.line("On %s, memory stops %s at %s.", l.Layout, c.Op, units.Bytes(c.MaxBytes))
			}
		}
	}
	p.line("\n%s", strings.Join(Outlook(plan.Forecast), "\n"))
	return p.String()
}
