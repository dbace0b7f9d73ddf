package imports

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Results returns an imported sweep's curves for one collective, by layout.
// They have no levels, since nothing about them was verified.
func Results(ctx context.Context, history *store.Store, sweep string, op collectives.Op) ([]tuning.Result, error) {
	points := map[tuning.Layout]map[string][]model.Point{}
	err := history.Measurements(ctx, sweep, op, func(m tuning.Measurement) error {
		if m.Ranks < 2 {
			return nil
		}
		if points[m.Layout()] == nil {
			points[m.Layout()] = map[string][]model.Point{}
		}
		points[m.Layout()][m.Algorithm] = append(points[m.Layout()][m.Algorithm], model.Point{Bytes: m.Bytes, Micros: m.Median})
		return nil
	})
	var results []tuning.Result
	for _, layout := range slices.SortedFunc(maps.Keys(points), tuning.Layout.Compare) {
		results = append(results, resultOf(op, layout, points[layout]))
	}
	return results, err
}

func resultOf(op collectives.Op, layout tuning.Layout, byAlgorithm map[string][]model.Point) tuning.Result {
	result := tuning.Result{Layout: layout, Scope: tuning.Scope{Collectives: []collectives.Op{op}, MinBytes: math.MaxInt}}
	bySize := map[int][]float64{}
	for _, name := range slices.Sorted(maps.Keys(byAlgorithm)) {
		curve := tuning.Curve{Op: op, Offer: collectives.Offer{Candidate: collectives.ParseCandidate(name)}}
		for _, p := range model.Medians(byAlgorithm[name]) {
			curve.Points = append(curve.Points, tuning.Point{Bytes: p.Bytes, Micros: p.Micros})
			bySize[p.Bytes] = append(bySize[p.Bytes], p.Micros)
			result.Scope.MinBytes, result.Scope.MaxBytes = min(result.Scope.MinBytes, p.Bytes), max(result.Scope.MaxBytes, p.Bytes)
		}
		result.Curves = append(result.Curves, curve)
	}
	// Where the default was not measured, the algorithms' mean stands in for it,
	// so that they can still be ranked.
	base := result.Curve(op, collectives.Candidate{})
	for _, curve := range result.Curves {
		for i, p := range curve.Points {
			reference, _ := base.At(p.Bytes)
			curve.Points[i].Gain = cmp.Or(reference.Micros, stat.GeometricMean(bySize[p.Bytes], nil)) / p.Micros
		}
	}
	return result
}
