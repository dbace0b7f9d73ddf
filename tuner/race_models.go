package tuner

import (
	"context"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// From straightBytes on a message's time is a line, which is enough to rank a program's candidates.
const straightBytes = 256 << 10

// measurePaths fits Hockney, LogP and LogGP within and between nodes.
func (r *run) measurePaths(ctx context.Context, choices tuning.Choices) error {
	// Algorithms send blocks smaller than a rank's size, and bundles that are larger.
	largest := max(r.Scope.MaxBytes, 4*flatBytes)
	if r.Plan.isForOneProgram() {
		largest = min(largest, straightBytes)
	}
	sizes := fineSizes(tuning.Scope{MinBytes: bench.WordBytes, MaxBytes: largest})
	var trials []bench.Trial
	for _, trial := range r.timings([]collectives.Op{bench.ReduceLocal}, sizes) {
		trial.Task = bench.Add
		trials = append(trials, trial)
	}
	peers := map[protocols.Transport]int{}
	for _, transport := range transports {
		if all := r.peers(transport); len(all) > 0 {
			peers[transport] = all[len(all)-1]
			trials = append(trials, r.roundTrips(peers[transport], sizes)...)
		}
	}
	launch, err := r.launch(ctx, Request{Phase: Paths, Choices: choices, Trials: trials}, r.Plan.Budget)
	samples, _ := split(launch, trials)
	for _, transport := range transports {
		if path, fitted := fitPath(transport, peers[transport], samples); fitted {
			r.Paths = append(r.Paths, path)
		}
	}
	return err
}

func (r *run) roundTrips(peer int, sizes []int) []bench.Trial {
	trials := r.timings([]collectives.Op{bench.PingPong, bench.Gap, bench.Overhead}, sizes)
	for i := range trials {
		trials[i].Task, trials[i].Peer = bench.Trains, peer
		if trials[i].Op == bench.PingPong {
			trials[i].Task = bench.Messages
		}
	}
	return trials
}

// fitPath fits the models at a distance that the whole launch kept to. Without
// one, the sweep goes on as if the algorithms had no formulas.
func fitPath(transport protocols.Transport, peer int, samples []bench.Sample) (tuning.Path, bool) {
	var reductions []model.Point
	for _, s := range samples {
		if s.Task == bench.Add {
			reductions = append(reductions, model.Point{Bytes: s.Bytes, Micros: max(s.Value, clockTick)})
		}
	}
	// A gap or an overhead is a difference, which noise can push below zero.
	samples = slices.DeleteFunc(slices.Clone(samples), func(s bench.Sample) bool { return s.Task == bench.Add || s.Peer != peer })
	for i := range samples {
		samples[i].Value = max(samples[i].Value, 10*clockTick)
	}
	for _, distance := range distances {
		path, err := model.FitPath(model.RoundTrips{
			OneWay:   medians(samples, bench.PingPong, distance),
			Gap:      medians(samples, bench.Gap, distance),
			Overhead: medians(samples, bench.Overhead, distance),
		}, reductions)
		if transport == protocols.Network {
			distance = protocols.Remote
		}
		if err == nil {
			return tuning.Path{Transport: transport, Distance: distance, Path: path}, true
		}
	}
	return tuning.Path{}, false
}
