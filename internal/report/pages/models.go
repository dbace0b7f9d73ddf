package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/fit/model"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

func (r reporter) protocols() Section {
	s := section("Eager and rendezvous", report.SelectedOn, report.Predicted)
	table := Table{Head: []string{"Messages", "Layout", "Eager by default", "When tuned", "The curves cross at", "Fit error"}}
	var figures []Figure
	for _, l := range report.Spread(r.Layouts, mostDrawn) {
		for _, c := range l.Crossings {
			name, limit, crossing := fmt.Sprintf("%s, %s, %s", c.Transport, c.Distance, c.Pattern), "-", "never"
			marks := []plot.Mark{}
			for _, setting := range l.Choices(r.Safety).Protocols {
				if setting.Transport == c.Transport {
					limit = units.Bytes(setting.EagerLimit)
				}
			}
			if c.Bytes > 0 {
				crossing = units.Bytes(c.Bytes)
				marks = append(marks, plot.Mark{X: onLog(c.Bytes), Hover: "rendezvous overtakes eager at " + crossing})
			}
			table.add(name, l.Layout.String(), units.Bytes(c.DefaultPayload), limit, crossing, percent(c.Error))
			if len(c.EagerPoints) > 0 {
				series := slices.Concat(fitted("eager", plot.Blue, c.EagerPoints, c.Eager.Micros), fitted("rendezvous", plot.Vermilion, c.RendezvousPoints, c.Rendezvous.Micros))
				figures = append(figures, messageFigure(fmt.Sprintf("%s, %d ranks", name, l.Ranks), series, marks, "crossing: "+crossing))
			}
		}
	}
	pieces := Table{Head: []string{"Messages", "Layout", "Protocol changes at", "Fit error"}}
	for _, m := range report.Spread(r.Messages, mostDrawn) {
		var marks []plot.Mark
		var changes []string
		for _, segment := range m.Hockney.Segments[1:] {
			changes = append(changes, units.Bytes(segment.FromBytes))
			marks = append(marks, plot.Mark{X: onLog(segment.FromBytes), Hover: "a new piece from " + units.Bytes(segment.FromBytes)})
		}
		pieces.add("pingpong, "+m.Name, m.Layout.String(), cmp.Or(strings.Join(changes, ", "), "-"), percent(m.Hockney.Error))
		series := fitted("pingpong", plot.Blue, m.Points, func(bytes int) float64 { return m.Hockney.Send(float64(bytes)) })
		figures = append(figures, messageFigure(fmt.Sprintf("pingpong, %s, %s", m.Name, m.Layout), series, marks, "protocol change"))
	}
	s.table(table)
	s.table(pieces)
	s.figures(figures)
	return s
}

func messageFigure(caption string, series []plot.Series, marks []plot.Mark, markName string) Figure {
	return Figure{caption, plot.Chart{X: plot.Axis{Label: "bytes per message", Scale: plot.Bytes}, Y: timeAxis, Series: series, Marks: marks}, markName}
}

// fitted returns measured points, and a model's line over their sizes.
func fitted(name string, colour plot.Colour, points []model.Point, predict func(bytes int) float64) []plot.Series {
	const steps = 96
	dots := plot.Series{Name: name + ", measured", Style: plot.Style{Colour: colour}}
	for _, p := range points {
		hover := fmt.Sprintf("%s, %s: measured %s, model %s", name, units.Bytes(p.Bytes), units.Micros(p.Micros), units.Micros(predict(p.Bytes)))
		dots.Points = append(dots.Points, plot.Point{X: onLog(p.Bytes), Y: p.Micros, Hover: hover})
	}
	line := plot.Series{Name: "its Hockney model", Style: plot.Style{Colour: colour, Width: 1.4}}
	for step := range steps + 1 {
		x := math.Round(tuning.Blend(dots.Points[0].X, dots.Points[len(points)-1].X, float64(step)/steps))
		if micros := predict(int(x)); micros > 0 {
			line.Points = append(line.Points, plot.Point{X: x, Y: micros})
		}
	}
	return []plot.Series{dots, line}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

var modelNames = map[model.Kind]string{model.HockneyKind: "Hockney", model.LogPKind: "LogP", model.LogGPKind: "LogGP"}

const mostDots = 400

func (r reporter) models() Section {
	s := section("Model against measurement", report.Predicted)
	table := Table{Title: "The models' errors", Head: []string{"Layout", "Model", "Times predicted", "Median error"}}
	byModel, total := map[model.Kind][]plot.Point{}, map[model.Kind]int{}
	for _, l := range r.Layouts {
		for _, e := range l.ModelErrors {
			table.add(l.Layout.String(), modelNames[e.Model], strconv.Itoa(e.Cells), percent(e.Median))
			total[e.Model] += len(e.Predictions)
			for _, p := range report.Spread(e.Predictions, max(2, mostDots/len(r.Layouts))) {
				hover := fmt.Sprintf("%s %s, %s, %d ranks: measured %s, predicted %s",
					p.Op, p.Candidate, units.Bytes(p.Bytes), l.Ranks, units.Micros(p.Measured), units.Micros(p.Predicted))
				byModel[e.Model] = append(byModel[e.Model], plot.Point{X: p.Measured, Y: p.Predicted, Hover: hover})
			}
		}
	}
	if len(table.Rows) > 0 {
		s.say("Each time is predicted by its algorithm's cost formula, calibrated on the other sizes.")
	}
	s.table(table)
	var figures []Figure
	for _, kind := range model.Kinds() {
		if points := byModel[kind]; len(points) > 0 {
			figures = append(figures, scatter(modelNames[kind], points, total[kind]))
		}
	}
	s.figures(figures)
	return s
}

func scatter(caption string, points []plot.Point, total int) Figure {
	slices.SortFunc(points, func(a, b plot.Point) int { return cmp.Compare(a.X, b.X) })
	drawn, low, high := report.Spread(points, mostDots), points[0].X, points[len(points)-1].X
	return Figure{Caption: caption, Chart: plot.Chart{
		X: plot.Axis{Label: "measured time", Scale: plot.Micros}, Y: plot.Axis{Label: "predicted time", Scale: plot.Micros},
		Series: []plot.Series{
			{Name: fmt.Sprintf("%d of the %d times", len(drawn), total), Style: plot.Style{Colour: plot.Blue}, Points: drawn},
			{Name: "a perfect model", Style: plot.Style{Colour: plot.Black, Width: 1, Dashed: true}, Points: []plot.Point{{X: low, Y: low}, {X: high, Y: high}}},
		},
	}}
}
