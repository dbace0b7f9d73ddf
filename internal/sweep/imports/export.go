package imports

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/store"
	"switchpoint/tuner"
)

// Export gives a sweep's measurements to use. For a measured sweep those are
// the race's and the models', as quartiles over launches, at the core distance
// that each layout met most.
func Export(ctx context.Context, history *store.Store, sweep store.Sweep, use func(tuning.Measurement) error) error {
	if sweep.Status == store.Imported {
		return history.Measurements(ctx, sweep.ID, "", use)
	}
	launches, err := history.Launches(ctx, sweep.ID)
	if err != nil {
		return err
	}
	groups := map[group]map[protocols.Distance]map[tuning.Measurement][]float64{}
	for _, launch := range launches {
		if !slices.Contains([]tuner.Phase{tuner.Paths, tuner.Race, tuner.Confirm}, tuner.Phase(launch.Phase)) {
			continue
		}
		for _, sample := range launch.Samples {
			distance, steady := sample.Distance()
			if sample.Wrong || !steady || sample.Value <= 0 {
				continue
			}
			cell := cellOf(launch, sample)
			g := group{cell.Layout(), sample.Task == bench.Time}
			if groups[g] == nil {
				groups[g] = map[protocols.Distance]map[tuning.Measurement][]float64{}
			}
			if groups[g][distance] == nil {
				groups[g][distance] = map[tuning.Measurement][]float64{}
			}
			groups[g][distance][cell] = append(groups[g][distance][cell], sample.Value)
		}
	}
	var rows []tuning.Measurement
	for _, byDistance := range groups {
		fullest := slices.MaxFunc(slices.Sorted(maps.Keys(byDistance)), func(a, b protocols.Distance) int { return len(byDistance[a]) - len(byDistance[b]) })
		for cell, times := range byDistance[fullest] {
			rows = append(rows, withTimes(cell, times))
		}
	}
	slices.SortFunc(rows, func(a, b tuning.Measurement) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Algorithm, b.Algorithm), a.Layout().Compare(b.Layout()), cmp.Compare(a.Bytes, b.Bytes))
	})
	for _, row := range rows {
		if err := use(row); err != nil {
			return err
		}
	}
	return nil
}

// A group is the cells that are exported at one distance.
type group struct {
	layout       tuning.Layout
	isCollective bool
}

func cellOf(launch store.Launch, sample bench.Sample) tuning.Measurement {
	cell := tuning.Measurement{Op: sample.Op, Algorithm: sample.Candidate.String(), Ranks: launch.Layout.Ranks, Nodes: launch.Layout.Nodes(), Bytes: sample.Bytes}
	switch {
	case sample.Task == bench.Add:
		cell.Ranks, cell.Nodes = 1, 1
	case sample.Task != bench.Time && launch.Ranks[sample.Peer].Host == launch.Ranks[0].Host:
		cell.Ranks, cell.Nodes = 2, 1
	case sample.Task != bench.Time:
		cell.Ranks, cell.Nodes = 2, 2
	}
	return cell
}

func withTimes(cell tuning.Measurement, times []float64) tuning.Measurement {
	slices.Sort(times)
	round := func(micros float64) float64 { return max(math.Round(micros*1e4), 1) / 1e4 }
	cell.Samples, cell.Median = len(times), round(stats.Median(times))
	cell.P25, cell.P75 = round(stat.Quantile(0.25, stat.Empirical, times, nil)), round(stat.Quantile(0.75, stat.Empirical, times, nil))
	return cell
}
