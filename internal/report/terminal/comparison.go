package terminal

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// Comparison says how two sides compared.
func Comparison(c tuning.Comparison) string {
	p := newPage()
	p.line("Comparison %s of %s on %s%s", c.ID, c.Name, strings.TrimSuffix(c.Partition+", "+c.Layout.String(), ", any layout"), oversubscribed(c.Oversubscribed))
	if c.Outcome == tuning.Failed {
		p.line("\nFailed %s", c.Failure)
		return p.String()
	}
	ended := "the budget ended"
	if c.Tight {
		ended = "the interval was tight"
	}
	p.line("\nResult:\t%s", c.Outcome.Words())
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
		return units.Micros(1e6*stat.GeometricMean(s.Figures, nil)) + " with " + name
	}
	return fmt.Sprintf("%s with %s", units.Number(stat.GeometricMean(s.Figures, nil), 4), name)
}
