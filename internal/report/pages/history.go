package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

var outcomeFills = map[tuning.Outcome]*plot.Colour{
	tuning.Faster: new(plot.Blue.Tint(0.25)), tuning.Slower: new(plot.Vermilion.Tint(0.3)), tuning.Failed: new(plot.Vermilion.Tint(0.3)),
}

func (r reporter) comparisons() Section {
	s := section("Applications and other comparisons", report.Verified)
	table := Table{Head: []string{"Name", "Result", "Speed-up", "Baseline", "Tuned", "Pairs", "Layout", "Date"}}
	for _, c := range r.Comparisons {
		gain, layout := "-", c.Layout.String()
		if c.Gain != nil {
			gain = c.Gain.Fine()
		}
		if c.Oversubscribed {
			layout += ", oversubscribed"
		}
		row := table.add(c.Name, c.Outcome.Words(), gain, terminal.Side(c, c.Baseline), terminal.Side(c, c.Tuned), strconv.Itoa(c.Pairs), layout, c.Created.Format(time.DateOnly))
		row[0].Hover, row[1].Hover, row[1].Fill = shellescape.QuoteCommand(c.Command), c.Failure, outcomeFills[c.Outcome]
	}
	s.table(table)
	if len(table.Rows) == 0 && r.Evidence == report.Verified {
		s.Evidence = nil
		s.say("None yet. To measure your own program: switchpoint compare -- mpirun ...")
	}
	return s
}

func (r reporter) trend() Section {
	const mostListed = 10
	s := section("Over the nights", report.Verified)
	table := Table{Head: []string{"Sweep", "Layout", "Speed-up at strict", "Result"}}
	for _, night := range slices.Backward(r.Nights[max(0, len(r.Nights)-mostListed):]) {
		if night.Failed {
			table.add(night.ID, "-", "-", "failed")[3].Fill = outcomeFills[tuning.Failed]
		}
		for _, o := range night.Layouts {
			table.add(night.ID, o.Layout.String(), gainText(o.Gain), terminal.Standing(o.Standing, o.Held))
		}
	}
	s.figures(trendFigure("Each sweep's speed-up at strict", r.Nights))
	s.table(table)
	return s
}

// trendFigure returns one figure, or none for fewer than two nights.
func trendFigure(caption string, nights []report.Night) []Figure {
	byLayout := map[tuning.Layout][]plot.Point{}
	f := Figure{Caption: caption, Chart: plot.Chart{X: plot.Axis{Label: "start of the sweep, UTC", Scale: plot.Dates}, Y: gainAxis}, MarkName: "failed sweep"}
	for _, night := range nights {
		x := float64(night.Started.Unix())
		if night.Failed {
			f.Marks = append(f.Marks, plot.Mark{X: x, Hover: night.ID + " failed"})
		}
		for _, o := range night.Layouts {
			gain := cmp.Or(o.Gain, &stats.Gain{Ratio: 1})
			hover := fmt.Sprintf("%s, %s: %s; %s", night.ID, o.Layout, gainText(gain), terminal.Standing(o.Standing, o.Held))
			byLayout[o.Layout] = append(byLayout[o.Layout], plot.Point{X: x, Y: gain.Ratio, Low: gain.Low, High: gain.High, Hover: hover})
		}
	}
	for i, layout := range report.Spread(slices.SortedFunc(maps.Keys(byLayout), tuning.Layout.Compare), len(plot.Palette)) {
		f.Series = append(f.Series, plot.Series{Name: layout.String(), Style: plot.Nth(i), Points: byLayout[layout]})
	}
	if len(nights) < 2 || len(f.Series) == 0 {
		return nil
	}
	return []Figure{f}
}

func (r reporter) settings() Section {
	s := section("Settings")
	if r.Evidence != report.Verified && len(r.Layouts) > 0 {
		s.say("Imported choices are never published as they are. This verifies them on the real library, and publishes what holds:")
		s.Blocks = append(s.Blocks, Block{Code: "switchpoint sweep --from " + r.Sweeps[0].ID})
	}
	for _, l := range r.Layouts {
		if r.Evidence != report.Verified {
			break
		}
		sweep := r.Sweeps[slices.IndexFunc(r.Sweeps, func(s report.Sweep) bool { return s.ID == l.Tuning })]
		origin := fmt.Sprintf("%s: from sweep %s of %s, on %s (%s).", layoutText(l), sweep.ID, sweep.Created.Format(time.DateOnly), count(sweep.Cost.Nodes, "node"), sweep.Cost.Processor)
		command := []string{"switchpoint", "env", "--partition", r.Partition, "--ranks", strconv.Itoa(l.Ranks), "--ppn", strconv.Itoa(l.PPN), "--safety", string(r.Safety)}
		switch {
		case l.Choices(r.Safety).IsEmpty():
			s.say("%s The default stays.", origin)
			continue
		case len(l.Variables) == 0:
			s.say("%s Its files are not published.", origin)
			continue
		case l.Current:
			s.say("%s Jobs get these now.", origin)
		default:
			s.say("%s These are not the current ones.", origin)
			command = append(command, "--tuning", l.Tuning)
		}
		exports, _ := jobenv.Sh.Write(jobenv.Change{Set: l.Variables}) // sh can carry any value
		s.Blocks = append(s.Blocks, Block{Code: fmt.Sprintf("eval \"$(%s)\"\n# or, for this library alone:\n%s", shellescape.QuoteCommand(command), exports)})
	}
	return s
}
