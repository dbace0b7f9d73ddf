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
	"switchpoint/protocols"
)

var csvHead = []string{
	"kind", "evidence", "id", "partition", "library", "safety", "ranks", "ppn", "name", "algorithm", "bytes", "us", "speedup", "low", "high",
	"to_bytes", "distance", "against",
}

// A csvRow is one figure.
type csvRow struct {
	kind, id        string
	evidence        report.Evidence
	safety          collectives.Safety
	layout          tuning.Layout
	name, algorithm string
	bytes, toBytes  *int
	micros          float64
	gain            *stats.Gain
	distance        protocols.Distance
	against         string
}

// of returns a row like this one, about a name.
func (f csvRow) of(kind, name string, gain *stats.Gain) csvRow {
	f.kind, f.name, f.gain = kind, name, gain
	return f
}

func (f csvRow) ofCell(kind string, c tuning.CellGain) csvRow {
	f.bytes, f.distance = &c.Bytes, c.Distance
	return f.of(kind, string(c.Op), &c.Gain)
}

func (f csvRow) fields(r report.Report) []string {
	gain := *cmp.Or(f.gain, &stats.Gain{})
	if gain.Low == gain.High {
		gain.Low, gain.High = 0, 0
	}
	return []string{
		f.kind, string(f.evidence), f.id, formats.AsText(r.Partition), r.Library, string(f.safety), number(float64(f.layout.Ranks)), number(float64(f.layout.PPN)),
		formats.AsText(f.name), formats.AsText(f.algorithm), whole(f.bytes), number(f.micros), number(gain.Ratio), number(gain.Low), number(gain.High),
		whole(f.toBytes), string(f.distance), f.against,
	}
}

// writeCSV writes a row for each figure, so that one sheet holds them all.
func writeCSV(w io.Writer, r report.Report, _ ...Menu) error {
	var rows []csvRow
	for _, l := range r.Layouts {
		rows = append(rows, layoutRows(r, l)...)
	}
	for _, m := range r.Messages {
		for _, p := range m.Points {
			rows = append(rows, csvRow{
				kind: "candidate", id: r.Sweeps[0].ID, evidence: report.SelectedOn, layout: m.Layout,
				name: string(bench.PingPong), algorithm: m.Name, bytes: &p.Bytes, micros: p.Micros,
			})
		}
	}
	for _, c := range r.Comparisons {
		row := csvRow{id: c.ID, evidence: report.Verified, safety: c.Safety, layout: c.Layout, against: c.Baseline.Tuning}
		rows = append(rows, row.of("comparison", c.Name, c.Gain))
		verdict := cmp.Or(c.Collectives, &tuning.Verdict{})
		for _, cell := range verdict.Cells {
			rows = append(rows, row.ofCell("comparison_cell", cell))
		}
		for _, loss := range verdict.Losses {
			rows = append(rows, row.ofCell("comparison_loss", loss))
		}
	}
	for _, night := range r.Nights {
		for _, o := range night.Layouts {
			rows = append(rows, csvRow{kind: "night", id: night.ID, evidence: report.Verified, safety: collectives.Strict, layout: o.Layout, gain: o.Gain, against: tuning.Default})
		}
	}
	records := [][]string{csvHead}
	for _, row := range rows {
		records = append(records, row.fields(r))
	}
	return csv.NewWriter(w).WriteAll(records)
}

func layoutRows(r report.Report, l report.Layout) []csvRow {
	base := csvRow{id: l.Tuning, evidence: r.Evidence, safety: r.Safety, layout: l.Layout, against: tuning.Default}
	rows := []csvRow{base.of("layout", "", l.Gain)}
	for _, c := range l.Cells {
		row := base.ofCell("cell", c)
		row.algorithm = l.Choices(r.Safety).Rules.Choice(c.Op, c.Bytes).String()
		rows = append(rows, row)
	}
	for _, loss := range l.Losses {
		rows = append(rows, base.ofCell("loss", loss))
	}
	for _, w := range cmp.Or(l.Level(r.Safety).Verified, &tuning.Verdict{}).Workloads {
		rows = append(rows, base.of("workload", string(w.Op), &w.Gain))
	}
	for _, c := range l.Changes {
		row := base.of("change", c.What, c.Gain)
		row.bytes, row.toBytes, row.against = &c.FromBytes, &c.ToBytes, c.Against
		rows = append(rows, row)
	}
	base.evidence, base.safety, base.against = report.SelectedOn, "", "the default algorithm"
	for _, curve := range l.Curves {
		isCompared := hasDefault(l, curve.Op)
		for _, p := range curve.Points {
			row := base.of("candidate", string(curve.Op), nil)
			if row.algorithm, row.bytes, row.micros = curve.Candidate.String(), &p.Bytes, p.Micros; isCompared {
				row.gain = &stats.Gain{Ratio: p.Gain}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func whole(value *int) string {
	if value == nil {
		return ""
	}
	return strconv.Itoa(*value)
}

// number leaves what is not known empty.
func number(value float64) string {
	if value == 0 {
		return ""
	}
	return humanize.FtoaWithDigits(value, 5)
}
