package terminal

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/fit/model"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// paths sums up the models: L, o and g of the smallest messages, and the bandwidths
// of the largest.
func (p *page) paths(paths []tuning.Path) {
	if len(paths) > 0 {
		p.line("\n  LOGGP MODEL\tL\to\tg\t1/G\tIN A STREAM\tPIECES\tPING-PONG ERROR\tWITH GAPS")
	}
	var d doubts
	for _, path := range paths {
		m := path.LogGP
		first, last, pingPong, remark := m.Segments[0], m.Segments[len(m.Segments)-1], "-", ""
		if last.StreamPerByte != nil {
			pingPong = fmt.Sprintf("%.0f%%", 100*m.PingPongError)
		}
		if len(m.Warnings) > 0 {
			remark = ", poor"
		}
		p.line("  %s, %s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\t%.0f%%%s", path.Transport, path.Distance,
			d.micros(first.Latency, first.LatencyInterval), d.micros(first.Overhead, first.OverheadInterval),
			d.micros(first.Gap, first.GapInterval),
			d.bandwidth(last.PerByte, last.PerByteInterval), d.bandwidth(last.Stream()), len(m.Segments), pingPong, 100*m.Error, remark)
	}
	p.footnotes(d)
}

// doubts are the reasons for which parameters were left out, in the order of their footnotes.
type doubts []string

// show returns a parameter's text, or a dash and a footnote's number if the data do not determine it.
func (d *doubts) show(text string, value float64, interval *model.Interval) string {
	doubt := interval.Doubt(value)
	if doubt == "" {
		return text
	}
	if !slices.Contains(*d, doubt) {
		*d = append(*d, doubt)
	}
	return fmt.Sprintf("- [%d]", slices.Index(*d, doubt)+1)
}

func (d *doubts) micros(value float64, interval *model.Interval) string {
	return d.show(fmt.Sprintf("%.2f us", value), value, interval)
}

func (d *doubts) bandwidth(microsPerByte float64, interval *model.Interval) string {
	return d.show(fmt.Sprintf("%.1f MB/s", 1/microsPerByte), microsPerByte, interval)
}

func (d *doubts) parameter(value float64, interval *model.Interval) string {
	text := units.Number(value, 3)
	if interval != nil {
		text += fmt.Sprintf(" (%s to %s)", units.Number(interval[0], 3), units.Number(interval[1], 3))
	}
	return d.show(text, value, interval)
}

func (p *page) footnotes(d doubts) {
	for i, doubt := range d {
		p.line("  [%d] Not determined: %s.", i+1, doubt)
	}
}

// Fits returns the models of a file, with 95% intervals.
func Fits(fits imports.Fits) string {
	var pages []string
	for _, fit := range append([]imports.Fit{fits.Fit}, fits.Others...) {
		p := newPage()
		var d doubts
		title := fmt.Sprintf("%s, %s", fit.Op, fit.Algorithm)
		if fit.Ranks > 0 {
			title += fmt.Sprintf(", %d ranks", fit.Ranks)
		}
		if kind := fit.Kind.String(); kind != "" {
			title += " (" + kind + ")"
		}
		p.model("Hockney for "+title, fit.Hockney.Quality, "FROM\tALPHA, us\tBETA, us/B\t1/BETA")
		for _, s := range fit.Hockney.Segments {
			p.line("  %s\t%s\t%s\t%s", units.Bytes(s.FromBytes),
				d.parameter(s.Alpha, s.AlphaInterval), d.parameter(s.Beta, s.BetaInterval), d.bandwidth(s.Beta, s.BetaInterval))
		}
		if fit.LogGP != nil {
			p.model("\nLogGP", fit.LogGP.Quality, "FROM\tL, us\to, us\tg, us\tG, us/B\tIN A STREAM, us/B")
			for _, s := range fit.LogGP.Segments {
				p.line("  %s\t%s\t%s\t%s\t%s\t%s", units.Bytes(s.FromBytes), d.parameter(s.Latency, s.LatencyInterval),
					d.parameter(s.Overhead, s.OverheadInterval), d.parameter(s.Gap, s.GapInterval),
					d.parameter(s.PerByte, s.PerByteInterval), d.parameter(s.Stream()))
			}
			m := fit.LogP
			p.model("\nLogP", m.Quality, "PACKET\tL, us\to, us\tg, us")
			p.line("  %s\t%s\t%s\t%s", units.Bytes(m.PacketBytes), d.parameter(m.Latency, m.LatencyInterval),
				d.parameter(m.Overhead, m.OverheadInterval), d.parameter(m.PacketGap, m.GapInterval))
			p.line("\nReducing, us/B: %s", d.parameter(*fit.Gamma, fit.GammaInterval))
		}
		p.footnotes(d)
		pages = append(pages, p.String())
	}
	if len(fits.LeftOut) > 0 {
		pages = append(pages, strings.TrimSpace(fits.LeftOut.String())+"\n")
	}
	return strings.Join(pages, "\n")
}

func (p *page) model(title string, quality model.Quality, headings string) {
	p.line("%s: mean error %.1f%%", title, 100*quality.Error)
	for _, warning := range quality.Warnings {
		p.line("Warning: %s.", warning)
	}
	p.line("  %s", headings)
}

// Import says what was imported.
func Import(s imports.Summary) string {
	p := newPage()
	if s.Repeated {
		p.line("These %d measurements were imported before, as %s. Nothing was added.", s.Measurements, s.ID)
		return p.String()
	}
	p.line("Imported %d measurements of %v from %d file(s) as %s, for partition %s.", s.Measurements, s.Operations, s.Files, s.ID, s.Partition)
	if len(s.Skipped) > 0 {
		p.line("Skipped: %q", s.Skipped)
	}
	if len(s.LeftOut) > 0 {
		p.line("%s", strings.TrimSpace(s.LeftOut.String()))
	}
	p.line("'switchpoint explain' gives its advice, and 'switchpoint sweep --from %s' verifies and publishes it.", s.ID)
	return p.String()
}
