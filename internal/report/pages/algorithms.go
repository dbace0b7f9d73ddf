package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// mostDrawn layouts are in the maps. As many get charts as have mostPoints between them, to bound a page's size.
const mostDrawn, mostPoints = 8, 3000

var (
	sizeAxis = plot.Axis{Label: "bytes per rank", Scale: plot.Bytes}
	timeAxis = plot.Axis{Label: "time", Scale: plot.Micros}
	gainAxis = plot.Axis{Label: "speed-up over the default", Scale: plot.Ratios}
)

// onLog puts empty messages where a logarithmic axis has room for them.
func onLog(bytes int) float64 { return float64(max(bytes, 1)) }

func (r reporter) algorithms() Section {
	s := section("Every algorithm", report.SelectedOn)
	drawn := r.charted()
	note := "Thin lines are an algorithm's other segment sizes and fan-outs."
	if r.Evidence == report.Verified {
		note = "Each algorithm was timed under the tuned parameters, and so was the default one. " + note
	}
	for i, l := range slices.Backward(drawn) {
		fold := Fold{Title: layoutText(l), Note: note, Open: i == len(drawn)-1}
		for _, op := range l.Scope.Collectives {
			if !op.HasSize() || len(sizesOf(l, op)) == 0 {
				continue
			}
			fold.Figures = append(fold.Figures, r.race(l, op, "time", timeAxis, func(p tuning.Point) float64 { return p.Micros }))
			if hasDefault(l, op) {
				fold.Figures = append(fold.Figures, r.race(l, op, "speed-up", plot.Axis{Label: "speed-up over the default algorithm", Scale: plot.Ratios}, func(p tuning.Point) float64 { return p.Gain }))
			}
		}
		if len(fold.Figures) > 0 {
			s.Blocks = append(s.Blocks, Block{Fold: &fold})
		}
	}
	barriers := Table{Title: "barrier", Head: []string{"Barrier", "Layout", "Time", "Chosen"}}
	for _, l := range drawn {
		for _, curve := range l.Curves {
			if !curve.Op.HasSize() && len(curve.Points) > 0 {
				row := barriers.add(curve.Candidate.String(), l.Layout.String(), units.Micros(curve.Points[0].Micros), "")
				if curve.Candidate == l.Choices(r.Safety).Rules.Choice(curve.Op, 0) {
					row[3].Text = "yes"
				}
			}
		}
	}
	s.table(barriers)
	if len(drawn) < len(r.Layouts) {
		s.say("Charts are drawn for %d of the %d layouts. The CSV and JSON have all.", len(drawn), len(r.Layouts))
	}
	return s
}

// charted returns the layouts that get charts. The largest always does.
func (r reporter) charted() []report.Layout {
	for most := mostDrawn; most > 1; most-- {
		drawn, points := report.Spread(r.Layouts, most), 0
		for _, l := range drawn {
			for _, curve := range l.Curves {
				points += len(curve.Points)
			}
		}
		if points <= mostPoints {
			return drawn
		}
	}
	return r.Layouts[len(r.Layouts)-1:]
}

// race draws a value of every candidate. The legend names an algorithm by its chosen variant, or its best.
func (r reporter) race(l report.Layout, op collectives.Op, what string, axis plot.Axis, value func(tuning.Point) float64) Figure {
	rules := l.Choices(r.Safety).Rules
	f := Figure{Caption: fmt.Sprintf("%s: %s", op, what), Chart: plot.Chart{X: sizeAxis, Y: axis, Marks: switches(l, op, rules)}, MarkName: "switching point"}
	chosen := plot.Series{Name: "chosen at " + string(r.Safety), Style: plot.Style{Colour: plot.Yellow, Width: 8}}
	for _, bytes := range sizesOf(l, op) {
		if p, known := l.Curve(op, rules.Choice(op, bytes)).At(bytes); known {
			chosen.Points = append(chosen.Points, plot.Point{X: onLog(bytes), Y: value(p)})
		}
	}
	var thin, named, base []plot.Series
	seen := map[string]bool{}
	for _, curve := range ranked(l, op, rules) {
		series := plot.Series{Name: curve.Candidate.String()}
		for _, p := range curve.Points {
			hover := fmt.Sprintf("%s, %s: %s", series.Name, units.Bytes(p.Bytes), units.Micros(p.Micros))
			if hasDefault(l, op) {
				hover += fmt.Sprintf(", %.2f×", p.Gain)
			}
			series.Points = append(series.Points, plot.Point{X: onLog(p.Bytes), Y: value(p), Hover: hover})
		}
		switch {
		case curve.IsDefault():
			series.Style = plot.Style{Colour: plot.Black, Width: 1.6, Dashed: true}
			base = append(base, series)
		case !seen[curve.Algorithm]:
			series.Style, seen[curve.Algorithm] = r.styles[curve.Algorithm], true
			named = append(named, series)
		default:
			series.Name, series.Style = "", r.styles[curve.Algorithm]
			series.Width = 0.6
			thin = append(thin, series)
		}
	}
	f.Series = slices.Concat([]plot.Series{chosen}, thin, named, base)
	return f
}

// ranked returns a collective's curves, the chosen first and then by their best gain.
func ranked(l report.Layout, op collectives.Op, rules collectives.Rules) []tuning.Curve {
	curves := slices.DeleteFunc(slices.Clone(l.Curves), func(c tuning.Curve) bool { return c.Op != op || len(c.Points) == 0 })
	merit := func(c tuning.Curve) float64 {
		if slices.ContainsFunc(rules, func(rule collectives.Rule) bool { return rule.Op == op && rule.Candidate == c.Candidate }) {
			return math.Inf(1)
		}
		return slices.MaxFunc(c.Points, func(a, b tuning.Point) int { return cmp.Compare(a.Gain, b.Gain) }).Gain
	}
	slices.SortStableFunc(curves, func(a, b tuning.Curve) int { return cmp.Compare(merit(b), merit(a)) })
	return curves
}

// switches marks the sizes at which the choice changes. An import's rules end at
// measured sizes, so the gap to the next one is no switch to the default.
func switches(l report.Layout, op collectives.Op, rules collectives.Rules) (marks []plot.Mark) {
	sizes := sizesOf(l, op)
	for i := 1; i < len(sizes); i++ {
		before, after := rules.Choice(op, sizes[i-1]), rules.Choice(op, sizes[i])
		if before == after {
			continue
		}
		bytes := sizes[i]
		for _, rule := range rules {
			if rule.Covers(op, sizes[i]) {
				bytes = rule.FromBytes
			} else if rule.Covers(op, sizes[i-1]) {
				bytes = rule.ToBytes + 1
			}
		}
		marks = append(marks, plot.Mark{X: onLog(bytes), Hover: fmt.Sprintf("%s to %s at %s", before, after, units.Precise(bytes))})
	}
	return marks
}
