package pages

import (
	"cmp"
	"fmt"
	"strconv"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sys/units"
	"switchpoint/tuner"
)

// OfCoverage lays out what a partition's jobs get.
func OfCoverage(c demand.Coverage) Document {
	d := Document{
		Title:    "Coverage of " + c.Partition,
		Subtitle: fmt.Sprintf("%s, at the %s safety level", cmp.Or(c.Library, "No library"), c.Safety),
		Sections: []Section{coverageSection(c, len(c.Layouts))},
	}
	if c.Next != nil {
		d.Sections = append(d.Sections, nextSection(*c.Next))
	}
	return d
}

// coverageSection lists the layouts with the most node-hours.
func coverageSection(c demand.Coverage, most int) Section {
	s := section("Which jobs get it")
	s.say("%s of the node-hours are served: %s.", demand.Percent(c.Share), c.Shares)
	s.say("%s", c.Demand)
	table := Table{Title: "Layouts", Head: []string{"Layout", "Nodes", "Node-hours", "Share", "Jobs get"}}
	for _, l := range c.Layouts[:min(most, len(c.Layouts))] {
		table.add(l.Layout.String(), strconv.Itoa(l.Nodes()), units.Number(l.NodeHours, 3),
			demand.Percent(l.NodeHours/c.NodeHours), l.Answer.String())
	}
	s.table(table)
	if len(c.Layouts) > most {
		s.say("'switchpoint coverage' lists the other %s.", count(len(c.Layouts)-most, "layout"))
	}
	for _, note := range c.Notes {
		s.say("%s", note)
	}
	return s
}

func nextSection(next tuner.Forecast) Section {
	s, table := section("What the next sweep should measure"), Table{Title: "Next layouts", Head: []string{"Layout", "Nodes", "Would be tried"}}
	for _, visit := range next.Visits {
		table.add(visit.Layout.String(), strconv.Itoa(visit.Nodes()), terminal.Tried(next, visit.Layout))
	}
	s.table(table)
	for _, sentence := range terminal.Outlook(next) {
		s.say("%s", sentence)
	}
	return s
}

func (r reporter) coverage() Section {
	const mostListed = 20
	if r.Coverage == nil {
		return Section{}
	}
	return coverageSection(*r.Coverage, mostListed)
}
