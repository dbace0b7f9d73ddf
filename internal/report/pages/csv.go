package pages

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/tuning"
)

// writeCSV writes a row for each figure, so that one sheet holds them all.
func writeCSV(w io.Writer, r report.Report, _ ...Cell) error {
	rows := [][]string{{"kind", "evidence", "id", "partition", "library", "safety", "ranks", "ppn", "name", "algorithm", "bytes", "us", "speedup", "low", "high"}}
	type figure struct {
		kind, id        string
		evidence        report.Evidence
		safety          collectives.Safety
		layout          tuning.Layout
		name, algorithm string
		bytes           *int
		micros          float64
		gain            *stats.Gain
	}
	add := func(f figure) {
		bytes, gain := "", *cmp.Or(f.gain, &stats.Gain{})
		if f.bytes != nil {
			bytes = strconv.Itoa(*f.bytes)
		}
		if gain.Low == gain.High {
			gain.Low, gain.High = 0, 0
		}
		rows = append(rows, []string{
			f.kind, string(f.evidence), f.id, formats.AsText(r.Partition), r.Library, string(f.safety), number(float64(f.layout.Ranks)), number(float64(f.layout.PPN)),
			formats.AsText(f.name), formats.AsText(f.algorithm), bytes, number(f.micros), number(gain.Ratio), number(gain.Low), number(gain.High),
		})
	}
	for _, l := range r.Layouts {
		add(figure{kind: "layout", id: l.Tuning, evidence: r.Evidence, safety: r.Safety, layout: l.Layout, gain: l.Gain})
		for _, c := range l.Cells {
			add(figure{"cell", l.Tuning, r.Evidence, r.Safety, l.Layout, string(c.Op), l.Choices(r.Safety).Rules.Choice(c.Op, c.Bytes).String(), &c.Bytes, 0, &c.Gain})
		}
		for _, curve := range l.Curves {
			for _, p := range curve.Points {
				f := figure{"candidate", l.Tuning, report.SelectedOn, "", l.Layout, string(curve.Op), curve.Candidate.String(), &p.Bytes, p.Micros, nil}
				if hasDefault(l, curve.Op) {
					f.gain = &stats.Gain{Ratio: p.Gain}
				}
				add(f)
			}
		}
	}
	for _, m := range r.Messages {
		for _, p := range m.Points {
			add(figure{"candidate", r.Sweeps[0].ID, report.SelectedOn, "", m.Layout, string(bench.PingPong), m.Name, &p.Bytes, p.Micros, nil})
		}
	}
	for _, c := range r.Comparisons {
		add(figure{kind: "comparison", id: c.ID, evidence: report.Verified, safety: c.Safety, layout: c.Layout, name: c.Name, gain: c.Gain})
	}
	for _, night := range r.Nights {
		for _, o := range night.Layouts {
			add(figure{kind: "night", id: night.ID, evidence: report.Verified, safety: collectives.Strict, layout: o.Layout, gain: o.Gain})
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// number leaves what is not known empty.
func number(value float64) string {
	if value == 0 {
		return ""
	}
	return humanize.FtoaWithDigits(value, 5)
}
