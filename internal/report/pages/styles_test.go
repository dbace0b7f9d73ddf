package pages

import (
	"fmt"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/tuning"
)

func TestAnAlgorithmKeepsItsColourAndSharesItWithNoRival(t *testing.T) {
	var l report.Layout
	for i := range 14 {
		for _, op := range []collectives.Op{collectives.Bcast, collectives.Reduce} {
			curve := tuning.Curve{Op: op, Offer: collectives.Offer{Candidate: collectives.Candidate{Algorithm: fmt.Sprint("algorithm", i)}}}
			curve.Points = []tuning.Point{{Bytes: 8, Micros: 1, Gain: float64(i * len(op) % 7)}}
			l.Curves = append(l.Curves, curve)
		}
	}
	r := reporter{styles: stylesOf([]report.Layout{l})}
	names := map[plot.Style]string{}
	for _, op := range []collectives.Op{collectives.Bcast, collectives.Reduce} {
		for _, series := range r.race(l, op, "time", timeAxis, func(p tuning.Point) float64 { return p.Micros }).Series[1:] {
			if other, isTaken := names[series.Style]; isTaken && other != series.Name {
				t.Errorf("%s and %s look alike", other, series.Name)
			}
			names[series.Style] = series.Name
		}
	}
	if len(names) != 14 {
		t.Errorf("14 algorithms have %d styles", len(names))
	}
}
