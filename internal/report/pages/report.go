package pages

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A reporter lays out one report.
type reporter struct {
	report.Report
	// isServed says that links lead to the daemon.
	isServed bool
	styles   map[string]plot.Style
}

// Of lays out a report. It leaves out the parts that the report has no data for.
func Of(report report.Report, menus ...Menu) Document {
	if report.Node != nil && report.Library == "" {
		return OfNode(*report.Node)
	}
	r := reporter{report, len(menus) > 0, stylesOf(report.Layouts)}
	sections := []Section{
		r.layouts(), r.losses(), r.comparisons(), r.coverage(), r.changes(), r.fast(), r.nights(),
		r.heatMap(), r.choices(), r.algorithms(), r.protocols(), r.models(),
	}
	for _, p := range r.Profiles {
		sections = append(sections, profileSection(p))
	}
	if r.Node != nil {
		sections = append(sections, nodeSection(*r.Node))
	}
	return Document{
		Title:    "Tuned against default on " + r.Partition,
		Subtitle: fmt.Sprintf("%s, at the %s safety level", r.Library, r.Safety),
		Menus:    menus,
		Lead:     filled(r.verdict(), r.use()),
		Sections: filled(append(sections, r.notes(), r.settings(), key())...),
	}
}

func section(title string, evidence ...report.Evidence) Section {
	return Section{Title: title, Evidence: evidence}
}

func key() Section {
	s := section("How to read this")
	s.say("A speed-up is the time before over the time after, so 1.25 is faster and 0.80 is slower. In brackets is its 95%% confidence interval.")
	s.say("A cell is one collective at one message size. The speed-up of several cells is their geometric mean. A layout is a job's ranks, and its ranks per node.")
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
	return l.Layout.String() + report.Oversubscribed(l.Oversubscribed)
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
