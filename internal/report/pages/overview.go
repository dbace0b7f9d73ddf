package pages

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/site"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A Standing is how one partition and library stand, and have fared.
type Standing struct {
	site.Status
	Nights []report.Night
}

// ReportLink returns the daemon's address for a report. It is relative, for the
// sake of proxies.
func ReportLink(query url.Values) string { return "report?" + query.Encode() }

// Overview lays out all partitions and imports.
func Overview(standings []Standing, imported []store.Sweep) Document {
	now, trends, imports := section("Partitions"), section("Over the nights", report.Verified), section("Imported measurements")
	table := Table{Head: []string{"Partition", "Library", "State", "Last speed-up at strict", "On", "Verified", "Last sweep", "Node-hours"}}
	var figures []Figure
	for _, s := range standings {
		name := strings.TrimSuffix(s.Partition+", "+s.Label(), ", ")
		for _, warning := range report.Setbacks(s.Nights) {
			now.Blocks = append(now.Blocks, Block{Warning: name + ": " + warning})
		}
		if s.State == site.Stale {
			now.Blocks = append(now.Blocks, Block{Warning: fmt.Sprintf("%s: the tuning is stale, as %s.", name, s.Reason)})
		}
		s.addTo(&table)
		figures = append(figures, trendFigure(name, s.Nights)...)
	}
	now.table(table)
	if !slices.ContainsFunc(standings, func(s Standing) bool { return s.Library != "" }) {
		now.say("Nothing has been swept yet. Run: switchpoint sweep")
	}
	trends.figures(figures)
	table = Table{Head: []string{"Import", "Partition"}}
	for _, sweep := range imported {
		table.add(sweep.ID, sweep.Partition)[0].Link = ReportLink(url.Values{"id": {sweep.ID}})
	}
	imports.table(table)
	return Document{
		Title: "Switchpoint", Subtitle: "MPI tuning on all partitions",
		Sections: slices.DeleteFunc([]Section{now, trends, imports}, func(s Section) bool { return len(s.Blocks) == 0 }),
	}
}

func (s Standing) addTo(table *Table) {
	row := table.add(s.Partition, cmp.Or(s.Label(), "-"), string(s.State), "-", "-", "-", "-", s.Coverage.String())
	row[7].Hover = s.Coverage.Demand.String()
	if s.Library != "" {
		row[0].Link = ReportLink(url.Values{"partition": {s.Partition}, "library": {s.Library}})
	}
	row[2].Fill = map[site.State]*plot.Colour{site.Current: outcomeFills[tuning.Faster], site.Stale: outcomeFills[tuning.Slower]}[s.State]
	for _, night := range s.Nights {
		if len(night.Layouts) > 0 {
			largest := slices.MaxFunc(night.Layouts, func(a, b store.Outcome) int { return a.Compare(b.Layout) })
			row[3].Text, row[4].Text = gainText(largest.Gain), largest.Layout.String()
		}
	}
	if !s.Verified.IsZero() {
		row[5].Text = s.Verified.Format(time.DateOnly)
	}
	if s.LastSweep != nil {
		row[6].Text, row[6].Hover = string(s.LastSweep.Status), s.LastSweep.Error
	}
}
