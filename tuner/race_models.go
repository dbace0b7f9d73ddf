package tuner

import (
	"context"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/protocols"
)

// From straightBytes on a message's time is a line, which is enough to rank a program's candidates.
const straightBytes = 256 << 10

// measurePaths fits Hockney, LogP and LogGP within and between nodes.
func measurePaths(ctx context.Context, t target, choices Choices) (paths []Path, err error) {
	// Algorithms send blocks smaller than a rank's size, and bundles that are larger.
	largest := max(t.scope.MaxBytes, 4*flatBytes)
	if t.plan.isForOneProgram() {
		largest = min(largest, straightBytes)
	}
	scope := Scope{MinBytes: bench.WordBytes, MaxBytes: largest}
	sizes := fineSizes(scope)
	var trials []bench.Trial
	for _, trial := range t.timings([]collectives.Op{bench.ReduceLocal}, sizes) {
		trial.Task = bench.Add
		trials = append(trials, trial)
	}
	peers := map[protocols.Transport]int{}
	for _, transport := range transports {
		if all := t.peers(transport); len(all) > 0 {
			peers[transport] = all[len(all)-1]
			trials = append(trials, roundTrips(t, peers[transport], scope)...)
		}
	}
	launch, err := t.launch(ctx, Request{Phase: Paths, Choices: choices, Trials: trials}, t.plan.Budget)
	for _, transport := range transports {
		if path, fitted := fitPath(transport, peers[transport], launch.Samples); fitted {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// roundTrips times single messages at twice as many sizes as trains, since they show where the protocol changes.
func roundTrips(t target, peer int, scope Scope) []bench.Trial {
	trials := t.timings([]collectives.Op{bench.PingPong, bench.Gap, bench.Overhead}, fineSizes(scope))
	trials = append(trials, t.timings([]collectives.Op{bench.PingPong}, heldOutSizes(scope))...)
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
func fitPath(transport protocols.Transport, peer int, samples []bench.Sample) (Path, bool) {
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
			OneWay:   curveAt(samples, bench.PingPong, distance),
			Gap:      curveAt(samples, bench.Gap, distance),
			Overhead: curveAt(samples, bench.Overhead, distance),
		}, reductions)
		if transport == protocols.Network {
			distance = protocols.Remote
		}
		if err == nil {
			return Path{Transport: transport, Distance: distance, Path: path}, true
		}
	}
	return Path{}, false
}
