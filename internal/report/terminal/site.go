package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/fit/choose"
	"switchpoint/internal/report"
	"switchpoint/internal/site"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// Statuses returns a table of partitions and libraries.
func Statuses(statuses []site.Status) string {
	p := newPage()
	p.line("PARTITION\tLIBRARY\tSTATE\tTUNING\tVERIFIED\tLAST SWEEP\tNOTE")
	for _, s := range statuses {
		verified, last := "-", "-"
		if !s.Verified.IsZero() {
			verified = s.Verified.Format(time.DateOnly)
		}
		if s.LastSweep != nil {
			last = string(s.LastSweep.Status)
		}
		p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s", s.Partition, cmp.Or(s.Label(), "-"), s.State, strings.Replace(s.Served(), "the default", "-", 1),
			verified, last, cmp.Or(strings.Join(remarks(s), "; "), "-"))
	}
	p.line("\nShare of node-hours:\nPARTITION\tLIBRARY\tTUNED\tMEASURED; THE DEFAULT IS BEST\tNOT MEASURED\tDEMAND FROM")
	for _, s := range statuses {
		share := func(state tuning.State) string { return demand.Percent(s.Coverage.Of(state)) }
		source := string(s.Coverage.Demand.Source)
		if s.Coverage.Demand.Source == demand.Ladder {
			source = "none known; a guess"
		}
		p.line("%s\t%s\t%s\t%s\t%s\t%s", s.Partition, cmp.Or(s.Label(), "-"),
			share(tuning.Tuned), share(tuning.DefaultBest), share(tuning.NotMeasured), source)
	}
	for _, s := range statuses {
		for _, concern := range report.ConcernsOf(s) {
			p.line("\n%s: %s\n  Next: %s", strings.TrimSuffix(s.Partition+", "+s.Label(), ", "), concern.Reason, concern.Next)
		}
	}
	return p.String()
}

func remarks(s site.Status) (all []string) {
	if s.Reason != "" {
		all = append(all, s.Reason)
	}
	if s.Pinned {
		all = append(all, "pinned")
	}
	if s.Staged != "" {
		all = append(all, s.Staged+" is staged")
	}
	if s.LastSweep != nil && trouble(*s.LastSweep) != "" {
		all = append(all, trouble(*s.LastSweep))
	}
	return all
}

// Serving says what jobs get after a change.
func Serving(s site.Serving) string {
	var text string
	switch s.Interrupted {
	case site.Finished:
		text = "The last change was interrupted. This finished it, and went no further.\n"
	case site.Undone:
		text = "The last change was interrupted before jobs got it. This took it back, and went no further.\n"
	}
	text += fmt.Sprintf("%s on %s now gets %s.", s.Label(), s.Partition, s.Served())
	if s.Pinned {
		text += " Sweeps will not replace it until 'switchpoint unpin'."
	}
	return text + "\n"
}

// Pruned says what pruning removed, and what keeps the history from shrinking.
func Pruned(p site.Pruned) string {
	text := fmt.Sprintf("Removed the samples of %d launch(es), and the files of %d tuning(s).\n", p.Launches, len(p.Tunings))
	if p.FreedBytes > 0 {
		text += fmt.Sprintf("The history is %s smaller.\n", units.Bytes(int(p.FreedBytes)))
	}
	if p.NeededBytes > 0 {
		text += fmt.Sprintf("Sweeps will reuse the room within the history. To give it back to the disk, free %s more and prune again.\n",
			units.Bytes(int(p.NeededBytes)))
	}
	return text
}

// Differences returns a table of what two tunings do differently.
func Differences(a, b string, differences []choose.Difference) string {
	if len(differences) == 0 {
		return "No difference at this safety level.\n"
	}
	p := newPage()
	p.line("LAYOUT\tWHAT\tSIZES\t%s\t%s", a, b)
	for _, d := range differences {
		p.line("%s\t%s\t%s\t%s\t%s", d.Layout, d.What, units.Range(d.FromBytes, d.ToBytes), d.A, d.B)
	}
	for i, id := range []string{a, b} {
		var effects []tuning.Effect
		for _, d := range differences {
			if e := []*tuning.Effect{d.EffectA, d.EffectB}[i]; e != nil {
				effects = append(effects, *e)
				effects[len(effects)-1].Name = fmt.Sprintf("%s, on %s", e.Name, d.Layout)
			}
		}
		p.effects("KNOB OF "+id, effects)
	}
	return p.String()
}

// Estimate says what would be submitted.
func Estimate(e batch.Estimate) string {
	p := newPage()
	p.line("Would submit %d job(s) to %s in turn, each for %d node(s) of %d cores, with a budget of %s.\n",
		len(e.Libraries), e.Partition, e.Nodes, e.Cores, time.Duration(e.BudgetSeconds*float64(time.Second)))
	p.line("Node-hours:\tabout %s, and at most %s", units.Number(e.NodeHours, 3), units.Number(e.ReservedNodeHours, 3))
	if e.Libraries[0] != "" {
		p.line("Libraries:\t%s", strings.Join(e.Libraries, ", "))
	}
	p.line("Command:\t%s %s", e.Submitter, shellescape.QuoteCommand(e.Args))
	for i, forecast := range e.Forecasts {
		p.line("\n%s\tWOULD BE TRIED", strings.TrimSuffix("LAYOUT FOR "+e.Libraries[i], " FOR "))
		for _, visit := range forecast.Visits {
			p.line("%s\t%s", visit.Layout, Tried(forecast, visit.Layout))
		}
		p.line("\n%s", strings.Join(Outlook(forecast), "\n"))
	}
	for _, note := range e.Notes {
		p.line("\n%s", note)
	}
	return p.String()
}
