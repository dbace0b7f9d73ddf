package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/app"
	"switchpoint/internal/app/arrange"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Applications returns a table of what has been profiled.
func Applications(all []store.Application) string {
	p := newPage()
	p.line("NAME\tPARTITION\tPROFILES\tNEWEST")
	for _, a := range all {
		p.line("%s\t%s\t%d\t%s", a.Name, a.Partition, a.Profiles, a.Newest)
	}
	return p.String()
}

// Tuned says what tuning for an application came to.
func Tuned(t app.Tuned) string {
	p := newPage()
	p.line("CELLS OF PROFILE %s\tSIZES\tSHARE OF THE RUN", t.Profile)
	for _, f := range t.Focus {
		p.line("%s\t%s\t%.0f%%", cellName(f.Op), units.Range(f.FromBytes, f.ToBytes), 100*f.Share)
	}
	if len(t.BeyondFast) == 0 {
		p.line("\nThe profiled run kept within the assumptions of --safety fast.")
	} else {
		p.line("\nThe profiled run broke the assumptions of fast, so that level gets strict's settings. It had %s.", strings.Join(t.BeyondFast, ", and "))
	}
	text := p.String() + "\n" + closingTable(t.Tuning, t.Safety, func(tuning.Result) string { return "measured" })
	if t.Comparison != nil {
		text += "\n" + Comparison(*t.Comparison)
	}
	for _, note := range t.Notes {
		text += "\n" + note + "\n"
	}
	if !t.Served {
		return text + fmt.Sprintf("\nNot served, as %s.\n", t.Reason)
	}
	command := []string{"switchpoint", "env", "--app", t.Name}
	if t.Safety != collectives.Strict {
		command = append(command, "--safety", string(t.Safety))
	}
	return text + fmt.Sprintf("\nServed: eval \"$(%s)\"\n", shellescape.QuoteCommand(command))
}

func cellName(op collectives.Op) string {
	if _, groups, isWithin := strings.Cut(string(op), "/"); isWithin {
		ranks, _, _ := strings.Cut(groups, "x")
		return fmt.Sprintf("%s on %s ranks (%s)", bench.Whole(op), ranks, op)
	} else if op == bench.Replayed {
		return "point-to-point (replay)"
	}
	return string(op)
}

// Arrangement says how to spend some cores.
func Arrangement(a app.Arrangement) string {
	p := newPage()
	if a.Plan == nil {
		p.line("RANKS\tNODES\tPER NODE\tPREDICTED TIME")
	} else {
		p.line("PLAN\tRANKS\tPREDICTED TIME")
		p.plan(*a.Plan, "")
	}
	for _, o := range a.Options {
		p.line("%d\t%d\t%d\t%s", o.Ranks, o.Nodes, o.PPN, units.Seconds(o.Seconds))
	}
	p.notes(a.Notes)
	return p.String() + "\n" + a.Launch + "\n"
}

func (p *page) plan(plan arrange.Plan, indent string) {
	name := cmp.Or(plan.Component, "in turn")
	if plan.Beside != nil {
		name = "side by side"
	}
	p.line("%s%s\t%d\t%s", indent, name, plan.Ranks, units.Seconds(plan.Seconds))
	for _, part := range slices.Concat(plan.InTurn, plan.Beside) {
		p.plan(part, indent+"  ")
	}
}

func (p *page) notes(notes []string) {
	if len(notes) > 0 {
		p.line("\n%s", strings.Join(notes, "\n"))
	}
}
