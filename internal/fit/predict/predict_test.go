package predict

import (
	"math"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
)

func TestCalibration(t *testing.T) {
	line := model.Hockney{Alpha: 2, Beta: 1e-3}
	ring, linear := collectives.Candidate{Algorithm: "ring"}, collectives.Candidate{Algorithm: "basic_linear"}
	formula := func(c collectives.Candidate, ranks, bytes int) float64 {
		micros, _ := collectives.Cost(line.Network(), collectives.Allreduce, c, ranks, bytes)
		return micros
	}
	// The ring takes twice what its formula says, and one of its times is wild.
	curve := tuning.Curve{Op: collectives.Allreduce, Offer: collectives.Offer{Candidate: ring}}
	for _, bytes := range []int{1 << 10, 1 << 12, 1 << 14} {
		curve.Points = append(curve.Points, tuning.Point{Bytes: bytes, Micros: 2 * formula(ring, 4, bytes)})
	}
	result := tuning.Result{Layout: tuning.Layout{Ranks: 4, PPN: 1}, Curves: []tuning.Curve{curve},
		Paths: []tuning.Path{{Path: model.Path{Hockney: model.Piecewise{Segments: []model.Segment{{Hockney: line}}}}}}}
	expect := func(what string, c collectives.Candidate, ranks, bytes int, factor float64) {
		t.Helper()
		p, _ := New(result, collectives.Allreduce, model.HockneyKind)
		if got, ok := p.Micros(c, ranks, bytes); !ok || math.Abs(got/(factor*formula(c, ranks, bytes))-1) > 0.03 {
			t.Errorf("%s: %v us, where the formula says %v", what, got, formula(c, ranks, bytes))
		}
	}
	expect("between sizes", ring, 4, 3000, 2)
	expect("on more ranks", ring, 64, 3000, 2)
	expect("an algorithm that was not measured", linear, 4, 3000, 1)
	paths := result.Paths
	result.Paths = nil
	expect("with a line fitted to the ring itself", ring, 4, 1<<20, 2)
	result.Paths, curve.Points[1].Micros = paths, 1e6
	expect("beside its own wild measurement", ring, 4, 1<<12, 2)
}
