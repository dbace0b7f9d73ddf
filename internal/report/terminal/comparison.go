package terminal

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/report"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// Comparison says how two sides compared.
func Comparison(c tuning.Comparison) string {
	p := newPage()
	p.line("Comparison %s of %s on %s%s", c.ID, c.Name, strings.TrimSuffix(c.Partition+", "+c.Layout.String(), ", any layout"), report.Oversubscribed(c.Oversubscribed))
	if c.Outcome == tuning.Failed {
		p.line("\nFailed %s", c.Failure)
		return p.String()
	}
	ended := "the budget ended"
	if c.Tight {
		ended = "the interval was tight"
	}
	p.line("\nResult:\t%s", c.Outcome.Words())
	p.line("Measured:\t%s", Measured(c))
	p.line("Speed-up (95%%):\t%s", c.Gain.Fine())
	p.line("Baseline:\t%s", Side(c, c.Baseline))
	p.line("Tuned:\t%s", Side(c, c.Tuned))
	p.line("Pairs of runs:\t%d in %.0f s, until %s", c.Pairs, c.Seconds, ended)
	if c.Collectives != nil {
		p.line("By core distance:\t%s", ByDistance(*c.Collectives))
		p.losses(*c.Collectives)
	}
	p.effects("KNOB OF THE BASELINE", c.Baseline.Knobs)
	p.effects("KNOB OF THE TUNED SIDE", c.Tuned.Knobs)
	return p.String()
}

// Measured says what was compared.
func Measured(c tuning.Comparison) string {
	switch {
	case c.Collectives != nil:
		return Scope(c.Collectives.Cells)
	case len(c.Command) == 0:
		return "the collectives"
	case c.Metric != "":
		return fmt.Sprintf("the figure that matches %s in the output of %s", c.Metric, shellescape.QuoteCommand(c.Command))
	}
	return "the wall time of " + shellescape.QuoteCommand(c.Command)
}

// Scope names the collectives and the sizes of some cells.
func Scope(cells []tuning.CellGain) string {
	var names []string
	var sizes []int
	for _, c := range cells {
		if names = append(names, string(c.Op)); c.Op.HasSize() {
			sizes = append(sizes, c.Bytes)
		}
	}
	slices.Sort(names)
	text := english.WordSeries(slices.Compact(names), "and")
	if len(sizes) > 0 {
		text += fmt.Sprintf(", from %s to %s a rank", units.Bytes(slices.Min(sizes)), units.Bytes(slices.Max(sizes)))
	}
	return text
}

// Side names a side, with the geometric mean of its figures.
func Side(c tuning.Comparison, s tuning.Side) string {
	name := s.Tuning
	if name != tuning.Default {
		name += " at " + string(c.Safety)
	}
	switch {
	case len(s.Figures) == 0:
		return name
	case c.Metric == "":
		return units.Seconds(stat.GeometricMean(s.Figures, nil)) + " with " + name
	}
	return fmt.Sprintf("%s with %s", units.Number(stat.GeometricMean(s.Figures, nil), 4), name)
}
