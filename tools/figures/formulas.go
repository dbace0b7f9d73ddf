package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/predict"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

var fittedSizes, leftOutSizes = []int{16 << 10, 64 << 10, 256 << 10}, []int{24_000, 100_000, 200_000}

// behind is a library whose launcher runs behind a prefix.
type behind struct {
	libraries.Library
	prefix []string
}

func (l behind) Command(placement cluster.Placement, folder string) ([]string, error) {
	command, err := l.Library.Command(placement, folder)
	return slices.Concat(l.prefix, command), err
}

// formulaErrors times every candidate of the 8 collectives under the default
// eager limit, and predicts some sizes from the others.
func formulaErrors(ctx context.Context, b bed) error {
	for _, count := range []int{4, 8} {
		err := b.onHosts(ctx, count, func(b bed, hostfile string) (err error) {
			machine := &sweep.Machine{Env: b.env(), Scratch: filepath.Join(b.folder, "work"), StartLimit: time.Minute}
			if machine.Hosts, err = cluster.ReadHostfile(hostfile); err != nil {
				return err
			}
			if err := machine.Discover(ctx, site.Home(b.folder), "", ""); err != nil {
				return err
			}
			machine.Library = behind{machine.Library, b.prefix}
			result := tuning.Result{Layout: tuning.Layout{Ranks: count, PPN: 1}}
			if err := measurePath(ctx, machine, &result); err != nil {
				return err
			}
			return scoreFormulas(ctx, machine, result)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func measure(ctx context.Context, machine *sweep.Machine, layout tuning.Layout, trials []bench.Trial) ([]bench.Sample, error) {
	for i := range trials {
		trials[i].Slice, trials[i].Limit = 5*time.Millisecond, time.Minute
	}
	done, err := machine.Launch(ctx, tuner.Request{Phase: tuner.Race, Layout: layout, Trials: trials, StopAfter: commandLimit})
	if err == nil && len(done.Samples) < len(trials) {
		err = fmt.Errorf("the benchmark %s:\n%s", done.Failure, done.Messages)
	}
	return done.Samples, err
}

func measurePath(ctx context.Context, machine *sweep.Machine, result *tuning.Result) error {
	var trials []bench.Trial
	for bytes := 8; bytes <= 512<<10; bytes *= 2 {
		trials = append(trials,
			bench.Trial{Task: bench.Messages, Op: bench.PingPong, Bytes: bytes, Peer: 1}, bench.Trial{Task: bench.Trains, Op: bench.Gap, Bytes: bytes, Peer: 1},
			bench.Trial{Task: bench.Trains, Op: bench.Overhead, Bytes: bytes, Peer: 1}, bench.Trial{Task: bench.Add, Op: bench.ReduceLocal, Bytes: bytes})
	}
	samples, err := measure(ctx, machine, result.Layout, trials)
	if err != nil {
		return err
	}
	points := map[collectives.Op][]model.Point{}
	for _, s := range samples {
		if s.Value > 0 {
			points[s.Op] = append(points[s.Op], model.Point{Bytes: s.Bytes, Micros: s.Value})
		}
	}
	path, err := model.FitPath(model.RoundTrips{OneWay: points[bench.PingPong], Gap: points[bench.Gap], Overhead: points[bench.Overhead]}, points[bench.ReduceLocal])
	if err != nil {
		return err
	}
	result.Paths = []tuning.Path{{Path: path}}
	perByte, _ := path.LogGP.Segments[len(path.LogGP.Segments)-1].Stream()
	megabits := 8 / perByte
	figure(fmt.Sprintf("LogGP's stream, %.1f Mbit/s, error against the link rate", megabits), math.Abs(megabits/100-1), "<=", 0.1)
	fmt.Printf("    Hockney's single messages give %.1f Mbit/s\n", 8/path.Hockney.Segments[len(path.Hockney.Segments)-1].Beta)
	return nil
}

func scoreFormulas(ctx context.Context, machine *sweep.Machine, result tuning.Result) error {
	var trials []bench.Trial
	for _, op := range slices.DeleteFunc(collectives.All(), func(op collectives.Op) bool { return !op.HasSize() }) {
		for _, offer := range machine.Library.Offers(op, result.Layout) {
			for _, bytes := range slices.Concat(fittedSizes, leftOutSizes) {
				if bytes >= offer.MinBytes {
					trials = append(trials, bench.Trial{Task: bench.Time, Op: op, Bytes: bytes, Candidate: offer.Candidate})
				}
			}
		}
	}
	samples, err := measure(ctx, machine, result.Layout, trials)
	if err != nil {
		return err
	}
	leftOut := slices.DeleteFunc(slices.Clone(samples), func(s bench.Sample) bool { return slices.Contains(fittedSizes, s.Bytes) })
	for _, s := range samples {
		if slices.Contains(fittedSizes, s.Bytes) {
			result.Curves = append(result.Curves, tuning.Curve{
				Op: s.Op, Offer: collectives.Offer{Candidate: s.Candidate}, Points: []tuning.Point{{Bytes: s.Bytes, Micros: s.Value}},
			})
		}
	}
	for _, kind := range model.Kinds() {
		var bare, calibrated []float64
		for _, s := range leftOut {
			predictor, _ := predict.New(result, s.Op, kind)
			formula, known := predictor.Formula(s.Candidate, result.Ranks, s.Bytes)
			if !known {
				return fmt.Errorf("%s %s has no formula", s.Op, s.Candidate)
			}
			micros, _ := predictor.Micros(s.Candidate, result.Ranks, s.Bytes)
			bare, calibrated = append(bare, math.Abs(formula/s.Value-1)), append(calibrated, math.Abs(micros/s.Value-1))
		}
		figure(fmt.Sprintf("%s, median error on %d cells (bare formulas: %.3f)", kind, len(leftOut), stats.Median(bare)), stats.Median(calibrated), "<=", 0.15)
	}
	return nil
}
