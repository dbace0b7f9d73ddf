package terminal

import (
	"fmt"
	"strings"

	"switchpoint/internal/fit/model"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// paths sums up the models: L and o of the smallest messages, and the bandwidth
// of the largest.
func (p *page) paths(paths []tuning.Path) {
	if len(paths) > 0 {
		p.line("\n  LOGGP MODEL\tL\to\tg\t1/G\tPIECES\tFIT ERROR")
	}
	for _, path := range paths {
		segments := path.LogGP.Segments
		first, remark := segments[0], ""
		if len(path.LogGP.Warnings) > 0 {
			remark = ", poor"
		}
		p.line("  %s, %s\t%.2f us\t%.2f us\t%.2f us\t%s\t%d\t%.0f%%%s", path.Transport, path.Distance, first.Latency, first.Overhead, first.Gap,
			bandwidth(segments[len(segments)-1].PerByte), len(segments), 100*path.LogGP.Error, remark)
	}
}

func bandwidth(microsPerByte float64) string {
	const fastest = 1e-7 // 10 TB/s: a flat line
	if microsPerByte < fastest {
		return "-"
	}
	return fmt.Sprintf("%.1f MB/s", 1/microsPerByte)
}

func parameter(value float64, interval *model.Interval) string {
	if interval == nil {
		return units.Number(value, 3)
	}
	return fmt.Sprintf("%s (%s to %s)", units.Number(value, 3), units.Number(interval[0], 3), units.Number(interval[1], 3))
}

// Fits returns the models of a file, with 95% intervals.
func Fits(fits imports.Fits) string {
	var pages []string
	for _, fit := range append([]imports.Fit{fits.Fit}, fits.Others...) {
		p := newPage()
		title := fmt.Sprintf("%s, %s", fit.Op, fit.Algorithm)
		if fit.Ranks > 0 {
			title += fmt.Sprintf(", %d ranks", fit.Ranks)
		}
		p.model("Hockney for "+title, fit.Hockney.Quality, "FROM\tALPHA, us\tBETA, us/B\t1/BETA")
		for _, s := range fit.Hockney.Segments {
			p.line("  %s\t%s\t%s\t%s", units.Bytes(s.FromBytes), parameter(s.Alpha, s.AlphaInterval), parameter(s.Beta, s.BetaInterval), bandwidth(s.Beta))
		}
		if fit.LogGP != nil {
			p.model("\nLogGP", fit.LogGP.Quality, "FROM\tL, us\to, us\tg, us\tG, us/B")
			for _, s := range fit.LogGP.Segments {
				p.line("  %s\t%s\t%s\t%s\t%s", units.Bytes(s.FromBytes), parameter(s.Latency, s.LatencyInterval),
					parameter(s.Overhead, s.OverheadInterval), parameter(s.Gap, s.GapInterval), parameter(s.PerByte, s.PerByteInterval))
			}
			m := fit.LogP
			p.model("\nLogP", m.Quality, "PACKET\tL, us\to, us\tg, us")
			p.line("  %s\t%s\t%s\t%s", units.Bytes(m.PacketBytes), parameter(m.Latency, m.LatencyInterval),
				parameter(m.Overhead, m.OverheadInterval), parameter(m.PacketGap, m.GapInterval))
			p.line("\nReducing: %.3g us/B", *fit.Gamma)
		}
		pages = append(pages, p.String())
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
	p.line("'switchpoint explain' gives its advice, and 'switchpoint sweep --from %s' verifies and publishes it.", s.ID)
	return p.String()
}
