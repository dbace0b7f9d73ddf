package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/apps"
	"switchpoint/internal/profile"
	"switchpoint/internal/report"
	"switchpoint/internal/stats"
)

func (b bed) profile(ctx context.Context, name string, command ...string) (p profile.Profile, err error) {
	run, err := b.exec(ctx, append([]string{program, "app", "profile", "--json", "--name", name, "--"}, command...)...)
	return p, cmp.Or(err, json.Unmarshal([]byte(run.output), &p))
}

// picked runs a command, profiled or not, and returns a figure of its output.
func (b bed) picked(ctx context.Context, profiled bool, pattern string, command ...string) (float64, error) {
	if profiled {
		command = append([]string{program, "app", "profile", "--name", "overhead", "--"}, command...)
	}
	run, err := b.exec(ctx, command...)
	match := regexp.MustCompile(pattern).FindStringSubmatch(run.output)
	if err != nil || match == nil {
		return 0, cmp.Or(err, fmt.Errorf("no %s in %s", pattern, run.output))
	}
	return strconv.ParseFloat(match[1], 64)
}

// withAndWithout returns the lower quartiles of the figures of alternating runs, as
// neighbours slow a third of them down.
func (b bed) withAndWithout(ctx context.Context, pairs int, pattern string, command ...string) (with, without float64, err error) {
	var figures [2][]float64
	for range pairs {
		for _, side := range rand.Perm(2) {
			value, err := b.picked(ctx, side == 0, pattern, command...)
			if figures[side] = append(figures[side], value); err != nil {
				return 0, 0, err
			}
		}
	}
	return slices.Sorted(slices.Values(figures[0]))[pairs/4], slices.Sorted(slices.Values(figures[1]))[pairs/4], nil
}

func profilerOverhead(ctx context.Context, b bed) error {
	fmt.Println("The profiler")
	idle, errBuild := b.build(ctx, "idle")
	_, errInputs := b.realPrograms(ctx)
	if err := cmp.Or(errBuild, errInputs); err != nil {
		return err
	}
	with, without, errCall := b.withAndWithout(ctx, 5, `ns (\S+)`, "mpirun", "-n", "1", idle, "2000000")
	figure("nanoseconds added to a call", with-without, "<=", 100)
	short, errShort := b.picked(ctx, true, `kB (\S+)`, "mpirun", "-n", "1", idle, "300000")
	long, errLong := b.picked(ctx, true, `kB (\S+)`, "mpirun", "-n", "1", idle, "30000000")
	figure("memory after 100 times the calls, over before", long/short, "<=", 1.05)
	with, without, errLAMMPS := b.withAndWithout(ctx, 21, `Loop time of (\S+)`, "mpirun", "-n", "2", "--wdir", b.folder, "lmp", "-in", "in.melt", "-var", "n", "20", "-log", "none")
	figure("LAMMPS, loop time with over without (21 pairs)", with/without, "<=", 1.03)
	return errors.Join(errCall, errShort, errLong, errLAMMPS)
}

// predict fits a model to small runs, and returns its error on each larger value.
func (b bed) predict(ctx context.Context, name, parameter, small string, larger []string, command ...string) (offBy []float64, err error) {
	model := func(name, values string, flags ...string) []string {
		return slices.Concat([]string{program, "app", "model", name, "--json", "--param", parameter + "=" + values}, flags, []string{"--"}, command)
	}
	var targets []string
	for _, value := range larger {
		targets = append(targets, "--at", parameter+"="+value)
	}
	var fitted report.Scaling
	run, err := b.exec(ctx, model(name, small, targets...)...)
	if err := cmp.Or(err, json.Unmarshal([]byte(run.output), &fitted)); err != nil {
		return nil, err
	}
	for i, value := range larger {
		var times []float64
		for range 3 {
			words := strings.Split(strings.ReplaceAll(strings.Join(command, "\n"), "{"+parameter+"}", value), "\n")
			p, err := b.profile(ctx, "left out", words...)
			if err != nil {
				return nil, err
			}
			times = append(times, p.Seconds)
		}
		predicted := fitted.Predictions[i].Seconds
		offBy = append(offBy, math.Abs(predicted.Value/stats.Median(times)-1))
		fmt.Printf("    %s from %s=%s to %s: predicted %.3g s (%.3g to %.3g), measured %.3g s; computation %s\n",
			name, parameter, small, value, predicted.Value, predicted.Low, predicted.High, stats.Median(times), fitted.Computation.Formula)
	}
	return offBy, nil
}

func scalingErrors(ctx context.Context, b bed) error {
	fmt.Println("Predictions for runs left out of the fit, 2 ranks")
	apps, err := b.realPrograms(ctx)
	if err != nil {
		return err
	}
	fft, launcher := apps[1].command[0], []string{"mpirun", "-n", "2", "--wdir", b.folder}
	melt, errMelt := b.predict(ctx, "LAMMPS", "n", "6,9,12,18,24", []string{"48", "72"}, append(launcher, "lmp", "-in", "in.melt", "-var", "n", "{n}", "-log", "none")...)
	cube, errCube := b.predict(ctx, "FFTW", "n", "48,60,80,100,120", []string{"240"}, append(launcher, fft, "{n}", "10")...)
	silicon, errSilicon := b.predict(ctx, "Quantum ESPRESSO", "cutoff", "20,30,45,60,80", []string{"160"},
		"sh", "-ec", `cd "$0"; sed 's/ecutwfc = 40/ecutwfc = {cutoff}/' silicon.in >scaled.in; mpirun -n 2 pw.x -in scaled.in`, b.folder)
	if err := errors.Join(errMelt, errCube, errSilicon); err != nil {
		return err
	}
	all := slices.Concat(melt, cube, silicon)
	figure("mean error", stat.Mean(all, nil), "<=", 0.1)
	figure("largest error", slices.Max(all), "<=", 0.2)
	return b.onHosts(ctx, 8, func(b bed, hostfile string) error {
		offBy, err := b.predict(ctx, "FFTW on hosts", profile.Ranks, "2,3,4", []string{"8"}, "mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "{ranks}", fft, "48", "10")
		if err == nil {
			figure("error on twice the hosts", offBy[0], "<=", 0.2)
		}
		return err
	})
}

func layoutSpeed(ctx context.Context, b bed) error {
	fmt.Println("app layout")
	steady, err := b.build(ctx, "steady")
	names := strings.Fields("a b c d e")
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = b.exec(ctx, program, "app", "model", names[i], "--ranks", "1,2,3", "--repeat", "1", "--",
			"sh", "-c", fmt.Sprintf(`mpirun --oversubscribe -n {ranks} "$0" $((%d / {ranks}))`, 300*(i+1)), steady)
	}
	if err != nil {
		return err
	}
	run, err := b.exec(ctx, append([]string{program, "app", "layout", "--cores", "10000"}, names...)...)
	figure("5 components on 10,000 cores, seconds", run.took.Seconds(), "<=", 5)
	return err
}

func tunedApplications(ctx context.Context, b bed) error {
	const fullBudget, ownBudget = 3 * time.Minute, 40 * time.Second
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		all, err := b.realPrograms(ctx)
		if err == nil {
			_, err = b.sweep(ctx, fullBudget, networkFlags(hostfile, "--safety", "fast")...)
		}
		for i := 0; i < len(all) && err == nil; i++ {
			err = b.tuneFor(ctx, all[i], hostfile, ownBudget, fullBudget)
		}
		return err
	})
}

func (b bed) tuneFor(ctx context.Context, app application, hostfile string, budget, fullBudget time.Duration) error {
	command := slices.Concat([]string{"--", "mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", "--wdir", b.folder}, app.command)
	p, err := b.profile(ctx, app.name, command[1:]...)
	if err != nil {
		return err
	}
	safety := "fast"
	if len(p.BeyondFast) > 0 {
		safety = "strict"
	}
	tuned, err := decoded[apps.Tuned](ctx, b, "app", "tune", app.name, "--hostfile", hostfile, "--safety", safety, "--budget", budget.String())
	if err != nil {
		return err
	}
	fmt.Printf("    %s", strings.ReplaceAll(report.Tuned(tuned, collectives.Safety(safety)), "\n", "\n    "))
	figure(app.name+": time over a full sweep's", tuned.Seconds/fullBudget.Seconds(), "<=", 0.25)
	c, err := b.compare(ctx, slices.Concat([]string{"--app", app.name, "--metric", app.metric, "--safety", safety, "--warmup", "0", "--budget", "1m"}, command)...)
	if err == nil {
		fmt.Printf("  %s with env --app at %s, over the default: %s, %d pairs\n", app.name, safety, c.Gain.Fine(), c.Pairs)
	}
	return err
}
