// Package plot draws charts as SVG for inline use. gonum/plot draws the axes and
// lines; the points are laid over them here, since they carry hover text.
package plot

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// In points, and small enough for a phone to show at about its own scale.
const width, height, fontSize = 420, 260, 11

// A Chart is some series on two axes. Its legend is the page's job.
type Chart struct {
	X, Y   Axis
	Series []Series
	Marks  []Mark
}

// A Series is points in one style. The later are drawn over the earlier.
type Series struct {
	// Name is empty for one that the legend leaves out.
	Name string
	Style
	Points []Point
}

// A Point is a value. One with hover text gets a dot, and one with ends a whisker.
type Point struct {
	X, Y, Low, High float64
	Hover           string
}

// A Mark is a vertical line.
type Mark struct {
	X     float64
	Hover string
}

// SVG returns the chart as an svg element. It needs one point at least.
func (c Chart) SVG() (template.HTML, error) {
	p := plot.New()
	p.BackgroundColor = nil
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = gridColour, gridColour
	p.Add(grid)
	var xs, ys []float64
	for _, s := range c.Series {
		for _, point := range s.Points {
			xs, ys = append(xs, point.X), append(ys, point.Y, cmp.Or(point.Low, point.Y), cmp.Or(point.High, point.Y))
		}
		if err := s.addLines(p); err != nil {
			return "", err
		}
	}
	c.X.fit(&p.X, xs)
	c.Y.fit(&p.Y, ys)
	canvas := vgsvg.New(width, height)
	area := draw.Crop(draw.New(canvas), 2.5*fontSize, -fontSize, 1.5*fontSize, -fontSize/2)
	p.Draw(area)
	var drawn strings.Builder
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return "", err
	}
	_, body, _ := strings.Cut(strings.TrimSuffix(drawn.String(), "</svg>\n"), "<g ")
	body = inTheme.Replace(body)
	return template.HTML(fmt.Sprintf(`<svg viewBox="0 0 %d %d" role="img" aria-label="%s"><g %s%s</svg>`,
		width, height, html.EscapeString(c.Y.Label+" against "+c.X.Label), body, c.overlay(p, p.DataCanvas(area)))), nil
}

func (s Series) addLines(p *plot.Plot) error {
	var joined plotter.XYs
	var lines []plotter.XYs
	for _, point := range s.Points {
		if joined = append(joined, plotter.XY{X: point.X, Y: point.Y}); point.High > point.Low {
			lines = append(lines, plotter.XYs{{X: point.X, Y: point.Low}, {X: point.X, Y: point.High}})
		}
	}
	if s.Width > 0 {
		lines = append(lines, joined)
	}
	for _, xys := range lines {
		line, err := plotter.NewLine(xys)
		if err != nil {
			return err
		}
		line.Color, line.Width, line.Dashes = s.Colour, vg.Length(max(s.Width, 0.8)), s.dashes()
		p.Add(line)
	}
	return nil
}

func (c Chart) overlay(p *plot.Plot, data draw.Canvas) string {
	toX, toY := p.Transforms(&data)
	var svg strings.Builder
	// The library would centre these as if the axes were linear, and pad for that.
	fmt.Fprintf(&svg, `<g text-anchor="middle" font-size="%d"><text x="%.1f" y="%d">%s</text><text transform="rotate(-90)" x="%.1f" y="%[1]d">%[6]s</text></g>`,
		fontSize, data.Center().X, height-3, html.EscapeString(c.X.Label), data.Center().Y-height, html.EscapeString(c.Y.Label))
	for _, mark := range c.Marks {
		if p.X.Min < mark.X && mark.X < p.X.Max {
			line := fmt.Sprintf("M%.1f %.1fV%.1f", toX(mark.X), height-data.Min.Y, height-data.Max.Y)
			fmt.Fprintf(&svg, `<g class="mark"><title>%s</title><path d="%s"/><path class="reach" d="%[2]s"/></g>`, html.EscapeString(mark.Hover), line)
		}
	}
	for _, s := range c.Series {
		fmt.Fprintf(&svg, `<g style="fill:%s">`, s.Colour.CSS())
		for _, point := range s.Points {
			if point.Hover != "" {
				fmt.Fprintf(&svg, `<circle cx="%.1f" cy="%.1f" r="%g"><title>%s</title></circle>`,
					toX(point.X), height-toY(point.Y), s.radius(), html.EscapeString(point.Hover))
			}
		}
		svg.WriteString("</g>")
	}
	return svg.String()
}
