package pages

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A reporter lays out one report.
type reporter struct{ report.Report }

// Of lays out a report. It leaves out the parts that the report has no data for.
func Of(report report.Report) Document {
	if report.Node != nil && report.Library == "" {
		return OfNode(*report.Node)
	}
	r := reporter{report}
	d := Document{
		Title:    "Tuned against default on " + r.Partition,
		Subtitle: fmt.Sprintf("%s, at the %s safety level", r.Library, r.Safety),
	}
	sections := []Section{
		r.verdict(), r.coverage(), r.heatMap(), r.algorithms(), r.winners(), r.protocols(), r.models(), r.fast(), r.comparisons(),
	}
	for _, p := range r.Profiles {
		sections = append(sections, profileSection(p))
	}
	if r.Node != nil {
		sections = append(sections, nodeSection(*r.Node))
	}
	for _, s := range append(sections, r.trend(), r.settings(), key()) {
		if len(s.Blocks) > 0 {
			d.Sections = append(d.Sections, s)
		}
	}
	return d
}

func section(title string, evidence ...report.Evidence) Section {
	return Section{Title: title, Evidence: evidence}
}

func key() Section {
	s := section("Kinds of figure")
	s.say("A speed-up is the default's time over the tuned one, and a geometric mean where it is of several cells. Intervals are 95%%.")
	s.say("Verified figures are from fresh launches that alternate with the default's, on sizes that no choice was made on.")
	s.say("Selected-on figures are the ones that the choices were made on. The best of many noisy times looks better than it is, so they run high.")
	s.say("Predicted figures are from cost formulas, and were not measured.")
	return s
}

// gainText writes a gain, with its interval if it has one.
func gainText(gain *stats.Gain) string {
	switch {
	case gain == nil:
		return "-"
	case gain.Low == gain.High:
		return fmt.Sprintf("%.2f", gain.Ratio)
	}
	return gain.String()
}

func layoutText(l report.Layout) string {
	if l.Oversubscribed {
		return l.Layout.String() + ", oversubscribed"
	}
	return l.Layout.String()
}

func cellText(c tuning.CellGain) string {
	text := string(c.Op)
	if c.Op.HasSize() {
		text += " of " + units.Bytes(c.Bytes)
	}
	if c.Distance == protocols.Near || c.Distance == protocols.Far {
		text += fmt.Sprintf(" on %s cores", c.Distance)
	}
	return text
}

func hasDefault(l report.Layout, op collectives.Op) bool {
	return len(l.Curve(op, collectives.Candidate{}).Points) > 0
}

func count(n int, thing string) string { return english.Plural(n, thing, "") }
