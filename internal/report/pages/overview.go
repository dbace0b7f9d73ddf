package pages

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site/demand"
	"switchpoint/store"
)

// ReportLink returns the daemon's address for a report. It is relative, for the
// sake of proxies.
func ReportLink(query url.Values) string { return "report?" + query.Encode() }

// OfOverview lays out all partitions and imports, with what needs attention first.
func OfOverview(o report.Overview) Document {
	trends := section("Over the nights", report.Verified)
	var figures []Figure
	for _, s := range o.Standings {
		figures = append(figures, trendFigure(nameOf(s)+": speed-up at strict", s.Nights)...)
	}
	trends.figures(figures)
	return Document{
		Title: "Switchpoint", Subtitle: "MPI tuning on all partitions",
		Sections: filled(attention(o), partitions(o), trends, imports(o, "")),
	}
}

func nameOf(s report.Standing) string { return strings.TrimSuffix(s.Partition+", "+s.Label(), ", ") }

func linkTo(s report.Standing) string {
	if s.Library == "" {
		return ""
	}
	return ReportLink(url.Values{"partition": {s.Partition}, "library": {s.Library}})
}

func stateCell(c report.Concern) Cell {
	if c.Kind <= report.Setback {
		return Cell{Text: c.Kind.String(), Fill: badFill}
	}
	return Cell{Text: c.Kind.String(), Fill: noticeFill}
}

func attention(o report.Overview) Section {
	s, table, needy := section("Does anything need you?"), Table{Head: []string{"Where", "State", "Why", "Next command"}}, 0
	for _, standing := range o.Standings {
		needy += min(len(standing.Concerns), 1)
		for _, c := range standing.Concerns {
			table.Rows = append(table.Rows, []Cell{{Text: nameOf(standing), Link: linkTo(standing)}, stateCell(c), {Text: c.Reason}, {Text: c.Next, Code: true}})
		}
	}
	if needy == 0 {
		s.answer("No. Nothing has failed, gone stale or been held back.")
	} else {
		s.answer(fmt.Sprintf("Yes: %d of %d. The most pressing is first.", needy, len(o.Standings)))
	}
	s.table(table)
	return s
}

func partitions(o report.Overview) Section {
	s := section("What jobs get")
	s.say("Jobs get the %s safety level unless they ask for another. A speed-up is that of the collectives, over the library's default settings.", o.Safety)
	table := Table{Head: []string{"Partition", "Library", "State", "Speed-up that jobs get", "Node-hours", "Verified", "Last sweep"}}
	for _, standing := range o.Standings {
		row := table.add(standing.Partition, cmp.Or(standing.Label(), "-"), string(standing.State), gainsText(standing.Gains), standing.Coverage.String(), "-", lastText(standing.LastSweep))
		row[0].Link, row[4].Hover = linkTo(standing), standing.Coverage.Demand.String()
		if standing.Coverage.Demand.Source == demand.Ladder {
			row[4].Text += " (a guess, as no jobs are known)"
		}
		if row[2].Fill = goodFill; len(standing.Concerns) > 0 {
			row[2] = stateCell(standing.Concerns[0])
		}
		if !standing.Verified.IsZero() {
			row[5].Text = standing.Verified.Format(time.DateOnly)
		}
	}
	s.table(table)
	return s
}

func gainsText(all []*stats.Gain) string {
	gains := slices.DeleteFunc(slices.Clone(all), func(g *stats.Gain) bool { return g == nil })
	slices.SortFunc(gains, func(a, b *stats.Gain) int { return cmp.Compare(a.Ratio, b.Ratio) })
	switch {
	case len(all) == 0:
		return "none: no tuning"
	case len(gains) == 0:
		return "none: the default is best"
	case len(all) == 1:
		return gains[0].String()
	case len(gains) == 1:
		return fmt.Sprintf("%s, on 1 of %d layouts", gains[0], len(all))
	}
	return fmt.Sprintf("%.2f to %.2f, on %d of %d layouts", gains[0].Ratio, gains[len(gains)-1].Ratio, len(gains), len(all))
}

func lastText(sweep *store.Sweep) string {
	if sweep == nil {
		return "-"
	}
	text := string(sweep.Status)
	if i := slices.IndexFunc(sweep.Layouts, report.WasServed); len(sweep.Layouts) > 0 {
		o := sweep.Layouts[max(i, 0)]
		text = terminal.Standing(o.Standing, o.Held)
	}
	return sweep.Started.Format(time.DateOnly) + ": " + text
}

func imports(o report.Overview, root string) Section {
	s, table := section("Imported measurements"), Table{Head: []string{"Import", "Partition"}}
	for _, sweep := range o.Imports {
		table.add(sweep.ID, sweep.Partition)[0].Link = root + ReportLink(url.Values{"id": {sweep.ID}})
	}
	s.table(table)
	return s
}

// OfRefusal says why there is no page, and lists those that there are. Root leads from its address to the overview's.
func OfRefusal(title string, cause error, o report.Overview, root string) Document {
	why, reports, table := section("What went wrong"), section("Reports"), Table{Head: []string{"Partition", "Library"}}
	why.answer(cause.Error())
	for _, s := range o.Standings {
		if s.Library != "" {
			table.add(s.Partition, s.Label())[0].Link = root + linkTo(s)
		}
	}
	reports.table(table)
	return Document{Title: title, Subtitle: "Switchpoint", Menus: []Menu{Home(root)}, Sections: filled(why, reports, imports(o, root))}
}

// Home returns the menu that leads to the overview.
func Home(root string) Menu {
	return Menu{"Go to", []Cell{{Text: "All partitions", Link: root + "./"}}}
}
