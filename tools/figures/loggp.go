package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/store"
	"switchpoint/tuner"
)

// logGPError judges the newest sweep's model on ping-pongs that it has not seen: in
// fresh launches under the same settings, at sizes midway between those it was fitted to.
func (b bed) logGPError(ctx context.Context, hosts []cluster.Host) error {
	const wanted, patience = 5, 90 * time.Second
	home := site.Home(filepath.Join(b.folder, "home"))
	paths, fitted, err := newestPaths(ctx, home)
	if err != nil {
		return err
	} else if len(paths) == 0 {
		fmt.Println("  LogGP: NOT MEASURED, as the sweep fitted no model")
		return nil
	}
	path, request := paths[0], tuner.Request{Phase: tuner.Paths, Layout: fitted.Layout, Choices: fitted.Choices, StopAfter: commandLimit}
	timed := slices.DeleteFunc(fitted.Samples, func(s bench.Sample) bool { return s.Op != bench.PingPong })
	slices.SortFunc(timed, func(a, b bench.Sample) int { return a.Bytes - b.Bytes })
	for i := 1; i < len(timed); i++ {
		if trial := timed[i].Trial; trial.Bytes > timed[i-1].Bytes {
			trial.Bytes, trial.Slice, trial.Limit = (trial.Bytes+timed[i-1].Bytes)/2, 20*time.Millisecond, time.Minute
			request.Trials = append(request.Trials, trial)
		}
	}
	machine := &sweep.Machine{Hosts: hosts, Env: b.env(), Scratch: filepath.Join(b.folder, "work"), StartLimit: time.Minute}
	if err := machine.Discover(ctx, home, b.mpirun, ""); err != nil {
		return err
	}
	machine.Library = behind{machine.Library, b.prefix}
	if _, err := machine.Survey(ctx); err != nil {
		return err
	}
	var points []model.Point
	for start := time.Now(); time.Since(start) < patience && len(points) < wanted*len(request.Trials); {
		launch, err := machine.Launch(ctx, request)
		if err != nil {
			return err
		}
		for _, s := range launch.Samples {
			if distance, steady := s.Distance(); path.Transport == protocols.Network || steady && distance == path.Distance {
				points = append(points, model.Point{Bytes: s.Bytes, Micros: s.Value})
			}
		}
	}
	if points = model.Medians(points); len(points) < len(request.Trials) {
		fmt.Printf("  LogGP: NOT MEASURED, as %s cores were seldom met in %s\n", path.Distance, patience)
		return nil
	}
	var sum float64
	bySize := ""
	for _, p := range points {
		off := path.LogGP.Send(float64(p.Bytes))/p.Micros - 1
		sum, bySize = sum+math.Abs(off), bySize+fmt.Sprintf(" %d:%+.2f", p.Bytes, off)
	}
	figure(fmt.Sprintf("LogGP, %s: mean error on fresh ping-pongs", path.Distance), sum/float64(len(points)), "<=", 0.1)
	fmt.Printf("    by size:%s\n    on those that it was fitted to: %.3f\n", bySize, path.LogGP.PingPongError)
	return nil
}

// newestPaths returns the models of the newest sweep's first layout, and the launch that they come from.
func newestPaths(ctx context.Context, home site.Home) ([]tuning.Path, store.Launch, error) {
	history, err := home.OpenToRead(ctx)
	if err != nil {
		return nil, store.Launch{}, err
	}
	defer history.Close()
	newest, err := history.Newest(ctx, store.Filter{})
	if err != nil {
		return nil, store.Launch{}, err
	}
	swept, errTuning := history.Tuning(ctx, newest.ID)
	launches, errLaunches := history.Launches(ctx, newest.ID)
	if err := errors.Join(errTuning, errLaunches); err != nil {
		return nil, store.Launch{}, err
	}
	for _, launch := range slices.Backward(launches) {
		if launch.Phase == string(tuner.Paths) && launch.Layout == swept.Results[0].Layout {
			return swept.Results[0].Paths, launch, nil
		}
	}
	return nil, store.Launch{}, nil
}
