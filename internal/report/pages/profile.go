package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/app"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning/profile"
)

const mostRows = 10

// A Profiled is a profile, and what it could gain.
type Profiled struct {
	profile.Profile
	Potential app.Potential `json:"potential"`
}

// OfProfile lays out one profile.
func OfProfile(p Profiled) Document {
	return Document{Title: p.Name + " on " + p.Partition, Subtitle: fmt.Sprintf("%s, profile %s", p.Library, p.ID), Sections: []Section{profileSection(p.Profile), potentialSection(p.Potential)}}
}

func profileSection(p profile.Profile) Section {
	s, ranks := section("Profile of "+p.Name), float64(p.Ranks)
	layout := p.Layout.String() + report.Oversubscribed(p.Oversubscribed)
	fast := Headline{"Within fast's assumptions", "yes", "in this run"}
	if len(p.BeyondFast) > 0 {
		fast.Value, fast.Detail = "no", strings.Join(p.BeyondFast, "; ")
	}
	s.Blocks = []Block{{Headlines: []Headline{
		{"Run time", units.Seconds(p.Seconds), strings.TrimSuffix(layout+", "+p.Parameters.String(), ", ")},
		{"In MPI", percent(p.InMPI() / p.Seconds), "with " + cmp.Or(p.Tuning, "the default")},
		fast,
	}}, {Code: shellescape.QuoteCommand(p.Command)}}

	calls := Table{Title: "MPI calls", Head: []string{"MPI function", "Calls", "Bytes", "Time a rank", "Share", "Communicator sizes", "Most time at"}}
	for _, name := range p.ByTime() {
		call := p.Calls[name]
		var sizes []string
		var costliest profile.SizeBucket
		for _, on := range call.Communicators {
			sizes = append(sizes, strconv.Itoa(on.Ranks))
			costliest = slices.MaxFunc(append(slices.Clone(on.Sizes), costliest), func(a, b profile.SizeBucket) int { return cmp.Compare(a.Seconds, b.Seconds) })
		}
		calls.add(name, strconv.FormatInt(call.Count, 10), units.Bytes(int(call.Bytes)), units.Seconds(call.Seconds/ranks), percent(call.Seconds/ranks/p.Seconds),
			cmp.Or(strings.TrimPrefix(strings.Join(sizes, ", "), "0"), "-"), units.Range(int(costliest.FromBytes), 2*int(costliest.FromBytes)))
	}
	s.table(calls)
	functions := Table{Head: []string{"Own function, sampled", "Time a rank", "Share"}}
	for _, f := range p.Functions[:min(len(p.Functions), mostRows)] {
		functions.add(f.Name, units.Seconds(f.Seconds/ranks), percent(f.Seconds/ranks/p.Seconds))
	}
	s.table(functions)
	s.threads(p)
	s.figures(sizeFigure(p))
	s.table(trafficMap(p))
	s.say("Reduction ops: %s. Datatypes: %s.", cmp.Or(strings.Join(p.Ops, "; "), "none"), cmp.Or(strings.Join(p.Datatypes, "; "), "none"))
	return s
}

func potentialSection(p app.Potential) Section {
	s := section("What tuning can gain")
	waiting := Headline{"Waiting for other ranks", "unknown", "profile the program again to see it"}
	if p.Waiting != nil {
		waiting.Value, waiting.Detail = percent(*p.Waiting), "of the run or more, which no setting shortens"
	}
	most := Headline{"The most to hope for", fmt.Sprintf("%.2f×", p.MostGain), "if messages took no time at all"}
	if p.OnLinks > 0 {
		most.Detail = fmt.Sprintf("given that the busiest node's messages need its link for %s of the run", percent(p.OnLinks))
	}
	s.Blocks = []Block{{Headlines: []Headline{{"In MPI", percent(p.InMPI), "of the run"}, waiting, most}}}
	reach := Table{Title: "What settings reach", Head: []string{"Calls", "Reached by", "Share of the run", "Speed-up at most"}}
	for _, r := range p.Reach {
		reach.add(r.Calls, r.Settings, percent(r.Share), fmt.Sprintf("%.2f", r.MostGain))
	}
	s.table(reach)
	s.say("These are bounds, and real gains are smaller. 'switchpoint app tune' finds what there is.")
	return s
}

func sizeFigure(p profile.Profile) []Figure {
	f := Figure{Caption: "Time by size", Chart: plot.Chart{X: sizeAxis, Y: plot.Axis{Label: "time a rank", Scale: plot.Micros}}}
	for _, name := range p.ByTime() {
		for _, on := range p.Calls[name].Communicators {
			series := plot.Series{Name: fmt.Sprintf("%s on %d", name, on.Ranks), Style: plot.Nth(len(f.Series))}
			for _, b := range on.Sizes {
				if perRank := b.Seconds / float64(p.Ranks); b.Bytes > 0 && perRank > 0 {
					hover := fmt.Sprintf("%s, from %s: %d calls, %s a rank", series.Name, units.Bytes(int(b.FromBytes)), b.Count, units.Seconds(perRank))
					series.Points = append(series.Points, plot.Point{X: float64(b.FromBytes), Y: 1e6 * perRank, Hover: hover})
				}
			}
			if len(series.Points) > 0 && len(f.Series) < len(plot.Palette) {
				f.Series = append(f.Series, series)
			}
		}
	}
	if len(f.Series) == 0 {
		return nil
	}
	return []Figure{f}
}

// trafficMap gathers ranks into as many groups as fit.
func trafficMap(p profile.Profile) Table {
	const mostGroups = 16
	width := (p.Ranks + mostGroups - 1) / mostGroups
	groups := (p.Ranks + width - 1) / width
	bytes, table := make([]int64, groups*groups), Table{Head: []string{"Sent from, to rank"}, Map: true}
	for _, flow := range p.Traffic {
		bytes[flow.Src/width*groups+flow.Dst/width] += flow.Bytes
	}
	most := slices.Max(bytes)
	for from := 0; from < groups && most > 0; from++ {
		label := strconv.Itoa(from * width)
		if width > 1 {
			label += "+"
		}
		table.Head = append(table.Head, label)
		row := []Cell{{Text: label}}
		for _, sent := range bytes[from*groups:][:groups] {
			row = append(row, Cell{Text: units.Bytes(int(sent)), Fill: new(plot.Blue.Tint(0.6 * float64(sent) / float64(most))), Faint: sent == 0})
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
