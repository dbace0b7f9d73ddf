package pages

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// mostLines are the layouts that a chart of nights can tell apart, and mostNamed those that a night's row names.
const mostLines, mostNamed = 4, 3

func (r reporter) nights() Section {
	s := section("Over the nights", report.Verified)
	table := Table{Title: "Sweeps", Head: []string{"Sweep", "Started, UTC", "Speed-up at strict, and what became of it"}}
	var finished []string
	for _, night := range slices.Backward(r.Nights) {
		row := table.add(night.ID, night.Started.UTC().Format("2006-01-02 15:04"), resultOf(night))
		if night.Failed {
			row[2].Fill = badFill
		} else if finished = append(finished, night.ID); r.isServed {
			row[0].Link = ReportLink(url.Values{"id": {night.ID}, "safety": {string(r.Safety)}})
		}
	}
	s.figures(trendFigure("Speed-up at strict", r.Nights))
	s.table(table)
	if len(finished) > 1 && r.isServed {
		s.Blocks = append(s.Blocks, Block{Picker: &Picker{finished, finished[1], finished[0], r.Safety}})
	} else if len(finished) > 1 {
		s.say("To see what changed in the settings between any two sweeps:")
		s.code(fmt.Sprintf("switchpoint diff --safety %s %s %s", r.Safety, finished[1], finished[0]))
	}
	return s
}

func resultOf(night report.Night) string {
	if night.Failed {
		return strings.TrimSuffix("failed: "+night.Cause, ": ")
	}
	var lines []string
	for _, o := range night.Layouts[:min(len(night.Layouts), mostNamed)] {
		lines = append(lines, fmt.Sprintf("%s: %s; %s.", o.Layout, strings.Replace(gainText(o.Gain), "-", "no gain", 1), terminal.Standing(o.Standing, o.Held)))
	}
	if more := len(night.Layouts) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("And %s.", count(more, "more layout")))
	}
	return strings.Join(lines, " ")
}

// trendFigure returns one figure, or none for fewer than two nights. Its lines join only what jobs got.
func trendFigure(caption string, nights []report.Night) []Figure {
	served, others := map[tuning.Layout][]plot.Point{}, map[tuning.Layout][]plot.Point{}
	f := Figure{Caption: caption, Chart: plot.Chart{X: plot.Axis{Label: "start of the sweep, UTC", Scale: plot.Dates}, Y: gainAxis}, MarkName: "failed sweep"}
	measured := map[tuning.Layout]bool{}
	for _, night := range nights {
		for _, o := range night.Layouts {
			if o.Standing != tuning.Inconclusive {
				measured[o.Layout] = true
			}
		}
	}
	drawn := report.Spread(slices.SortedFunc(maps.Keys(measured), tuning.Layout.Compare), mostLines)
	for _, night := range nights {
		x := float64(night.Started.Unix())
		if night.Failed {
			f.Marks = append(f.Marks, plot.Mark{X: x, Hover: night.ID + " failed"})
		}
		for _, o := range night.Layouts {
			if o.Standing == tuning.Inconclusive || !slices.Contains(drawn, o.Layout) {
				continue
			}
			gain, points := cmp.Or(o.Gain, &stats.Gain{Ratio: 1}), others
			if report.WasServed(o) {
				points = served
			}
			hover := fmt.Sprintf("%s, %s: %s", night.ID, o.Layout, gainText(gain))
			points[o.Layout] = append(points[o.Layout], plot.Point{X: x, Y: gain.Ratio, Low: gain.Low, High: gain.High, Hover: hover})
		}
	}
	unserved := plot.Series{Name: "not given to jobs", Style: plot.Style{Colour: plot.Grey}}
	for i, layout := range drawn {
		if unserved.Points = append(unserved.Points, others[layout]...); len(served[layout]) > 0 {
			f.Series = append(f.Series, plot.Series{Name: layout.String(), Style: plot.Nth(i), Points: served[layout]})
		}
	}
	if len(unserved.Points) > 0 {
		f.Series = append(f.Series, unserved)
	}
	if len(nights) < 2 || len(f.Series) == 0 {
		return nil
	}
	return []Figure{f}
}

// OfChanges lays out how the settings of two sweeps differ.
func OfChanges(c report.Changes, menus ...Menu) Document {
	s := section("Differences")
	table := Table{Head: []string{"Layout", "What", "Sizes", "In " + c.From.ID, "In " + c.To.ID}}
	for _, d := range c.Differences {
		table.add(d.Layout.String(), d.What, units.Range(d.FromBytes, d.ToBytes), d.A, d.B)
	}
	s.answer(fmt.Sprintf("The two sweeps have %s at %s, on the layouts that both measured.", count(len(c.Differences), "difference"), c.Safety))
	if c.From.Partition != c.To.Partition || c.From.Library != c.To.Library {
		s.Blocks = append(s.Blocks, Block{Warning: "They are not of the same partition and library."})
	}
	s.table(table)
	sweeps := section("The sweeps")
	table = Table{Head: []string{"Sweep", "Date", "Of", "Layouts that the other did not measure"}}
	for i, t := range []tuning.Tuning{c.From, c.To} {
		var only []string
		for _, layout := range [][]tuning.Layout{c.OnlyFrom, c.OnlyTo}[i] {
			only = append(only, layout.String())
		}
		row := table.add(t.ID, t.Created.Format(time.DateOnly), t.Library+" on "+t.Partition, cmp.Or(strings.Join(only, "; "), "none"))
		row[0].Link = ReportLink(url.Values{"id": {t.ID}, "safety": {string(c.Safety)}})
	}
	sweeps.table(table)
	return Document{Title: "What changed in the settings", Subtitle: fmt.Sprintf("From %s to %s", c.From.ID, c.To.ID), Menus: menus, Sections: []Section{s, sweeps}}
}
