package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/app"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/place"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/tuning/profile"
)

// calibrate fits the network's costs, and tunes its eager limit.
func (b bed) calibrate(ctx context.Context, hostfile, ranks string) error {
	_, err := b.exec(ctx, program, "sweep", "--hostfile", hostfile, "--ranks", ranks, "--ppn", "1", "--collectives", "alltoall", "--sizes", "8:512KiB", "--budget", "40s")
	return err
}

// medianSeconds runs some commands in turn, five times each.
func (b bed) medianSeconds(ctx context.Context, commands ...[]string) (medians []float64, err error) {
	seconds := make([][]float64, len(commands))
	for range 5 {
		for _, i := range rand.Perm(len(commands)) {
			value, err := b.picked(ctx, false, `seconds (\S+)`, commands[i]...)
			if seconds[i] = append(seconds[i], value); err != nil {
				return nil, err
			}
		}
	}
	for _, own := range seconds {
		medians = append(medians, stats.Median(own))
	}
	return medians, nil
}

func placedRuns(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		kernel, err := b.build(ctx, "kernel")
		if err := cmp.Or(err, b.calibrate(ctx, hostfile, "4")); err != nil {
			return err
		}
		var gains []float64
		for seed := range 3 {
			halo := []string{"mpirun", "-H", "h1:4,h2:4,h3:4,h4:4", "-n", "16", kernel, "halo", "100000", "8", fmt.Sprint(seed + 1)}
			if _, err := b.profile(ctx, "halo", halo...); err != nil {
				return err
			}
			seconds, err := b.medianSeconds(ctx, halo, append([]string{program, "run", "--app", "halo", "--place", "--"}, halo...))
			if err != nil {
				return err
			}
			gains = append(gains, seconds[0]/seconds[1])
		}
		figure(fmt.Sprintf("shuffled 4x4 halo, speed-up when placed, of %.2f", gains), stat.GeometricMean(gains, nil), ">=", 2)
		return b.protocolAware(ctx, kernel)
	})
}

func (b bed) protocolAware(ctx context.Context, kernel string) error {
	chatty := func(options ...string) []string {
		return slices.Concat([]string{"mpirun", "-n", "4"}, options, []string{kernel, "chatty", "40000", "10"})
	}
	_, err := b.profile(ctx, "chatty", chatty("-H", "h1:2,h2:2")...)
	var commands [][]string
	for i, latency := range [][]string{{"--latency", "0"}, nil} {
		path := filepath.Join(b.folder, fmt.Sprint("hosts", i))
		_, problem := b.exec(ctx, append([]string{program, "place", "map", "--app", "chatty", "--topology", "tree:2x2@h[1-2]", "--slurm-hostfile", path}, latency...)...)
		commands, err = append(commands, chatty("--hostfile", path, "--map-by", "seq")), cmp.Or(err, problem)
	}
	if err != nil {
		return err
	}
	seconds, err := b.medianSeconds(ctx, commands...)
	if err == nil {
		figure("40 kB to one peer, 2,000 x 8 B to another: bytes over ours", seconds[0]/seconds[1], ">=", 1)
	}
	return err
}

// divide simulates some jobs on five tori, each with two fifths of its nodes taken.
func (b bed) divide(ctx context.Context, name string, jobs ...string) error {
	random := rand.New(rand.NewPCG(1, 1))
	var gains, mapped []float64
	for range 5 {
		var free []string
		for _, node := range random.Perm(512)[:307] {
			free = append(free, fmt.Sprint("n", node))
		}
		d, err := decoded[place.Division](ctx, b, append([]string{"place", "jobs", "--simulate", "--topology", "torus:8x8x8x1", "--nodelist", strings.Join(free, ",")}, jobs...)...)
		if err != nil {
			return err
		}
		gains, mapped = append(gains, d.Simulated.FirstFit/d.Simulated.Seconds), append(mapped, d.Simulated.FirstFitMapped/d.Simulated.Seconds)
	}
	figure(fmt.Sprintf("%s over first-fit, of %.2f", name, gains), stat.GeometricMean(gains, nil), ">=", 1.15)
	fmt.Printf("    over first-fit that is mapped too: %.3f\n", stat.GeometricMean(mapped, nil))
	return nil
}

func contention(ctx context.Context, b bed) error {
	fmt.Println("Simulated in SimGrid, with nominal costs")
	var stencils []string
	for _, g := range []graph{stencil(true, 4, 4, 4), stencil(true, 4, 4, 3), stencil(true, 8, 4), stencil(true, 3, 3, 3), stencil(true, 4, 4)} {
		path, err := g.exchanged(1 << 20).write(b.folder)
		if stencils = append(stencils, path); err != nil {
			return err
		}
	}
	if err := errors.Join(b.divide(ctx, "stencil jobs", stencils...), b.divide(ctx, "all-to-all jobs", "27", "24", "16", "16", "12", "8")); err != nil {
		return err
	}
	everyPair := graph{name: "transpose"}
	for pair := range 32 * 32 {
		if pair/32 < pair%32 {
			everyPair.flows = append(everyPair.flows, profile.Flow{Src: pair / 32, Dst: pair % 32})
		}
	}
	path, err := everyPair.exchanged(1 << 20).write(b.folder)
	for _, topology := range []string{"tree:32x1", "tree:4x8x1", "torus:4x4x2x1", "dragonfly:4x4x2x1"} {
		o, problem := decoded[place.Order](ctx, b, "place", "order", "--simulate", "--traffic", path, "--topology", topology)
		if err := cmp.Or(err, problem); err != nil {
			return err
		}
		figure("place order over rank order on "+topology, o.Simulated.GainOverRankOrder, ">=", 1.15)
		fmt.Printf("    predicted %.2f; over posting all at once %.2f\n", o.Predicted.GainOverRankOrder, o.Simulated.GainOverAllAtOnce)
	}
	return nil
}

func predictions(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 8, func(b bed, hostfile string) error {
		kernel, errBuild := b.build(ctx, "kernel")
		_, errSimulated := b.exec(ctx, "smpicc", "-O2", "-o", kernel+".smpi", "tools/figures/src/kernel.c")
		if err := cmp.Or(errBuild, errSimulated, b.calibrate(ctx, hostfile, "4")); err != nil {
			return err
		}
		// The tuning is for 4 hosts, so it is applied by hand on 8.
		settings, err := b.exec(ctx, program, "env", "--require", "--only", "protocols", "--ranks", "4", "--ppn", "1")
		for _, ranks := range []string{"4", "8"} {
			for _, args := range [][]string{{"halo", "200000", "36"}, {"alltoall", "100000", "36"}, {"allreduce", "400000", "24"}} {
				measured, errReal := b.medianSeconds(ctx, slices.Concat([]string{"sh", "-c", settings.output + `exec "$@"`, "sh", "mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", ranks, kernel}, args))
				f, _, errPredict := b.forecast(ctx, slices.Concat([]string{"--ranks", ranks, "--", kernel + ".smpi"}, args)...)
				if err := cmp.Or(err, errReal, errPredict); err != nil {
					return err
				}
				figure(fmt.Sprintf("%s on %s hosts: %.2f s simulated, %.2f s real, error", args[0], ranks, f.Seconds, measured[0]), math.Abs(f.Seconds/measured[0]-1), "<=", 0.1)
			}
		}
		_, run, err := b.forecast(ctx, "--ranks", "1024", "--topology", "fattree:32x32x1", "--algorithm", "allreduce:recursive_doubling", "--", kernel+".smpi", "halo", "20000", "10")
		fmt.Printf("    1,024 ranks of halo take %.1f s and %.0f MB to simulate\n", run.took.Seconds(), run.peakMegabytes)
		return err
	})
}

func (b bed) forecast(ctx context.Context, args ...string) (app.Simulated, execution, error) {
	var f app.Forecast
	run, err := b.exec(ctx, append([]string{program, "app", "predict", "--json"}, args...)...)
	if err := cmp.Or(err, json.Unmarshal([]byte(run.output), &f)); err != nil {
		return app.Simulated{}, run, err
	}
	return f.Runs[0], run, nil
}

// stencilTable replays the steps of a stencil with 64^3 points a rank, at 1 ns a point.
func stencilTable(ctx context.Context, b bed) error {
	const steps, faceBytes, computeMicros = 2, 64 * 64 * 8, 64 * 64 * 64 / 1e3
	fmt.Println("A stencil's simulated efficiency under block and mapped placement, and the speed-up, with nominal costs")
	for _, size := range []struct {
		grid       []int
		topologies []string
	}{
		{[]int{8, 4, 4}, []string{"fattree:4x4x8", "tree:4x4x8", "torus:4x2x2x8", "dragonfly:2x4x2x8"}},
		{[]int{8, 8, 8}, []string{"fattree:8x8x8", "tree:8x8x8", "torus:4x4x4x8", "dragonfly:4x4x4x8"}},
		{[]int{16, 16, 8}, []string{"fattree:16x16x8", "tree:16x16x8", "torus:8x8x4x8", "dragonfly:8x8x4x8"}},
	} {
		var script simgrid.Script
		g, path := stencil(true, size.grid...).exchanged(faceBytes), filepath.Join(b.folder, "trace")
		for range steps {
			script.Exchange(0, g.ranks, g.flows, 0)
			script.Exchange(0, g.ranks, nil, computeMicros)
		}
		fmt.Printf("    | %d |", g.ranks)
		for _, topology := range size.topologies {
			errWrite := os.WriteFile(path, []byte(script.Trace(g.ranks).Text), 0o644)
			block, _, errBlock := b.forecast(ctx, "--trace", path, "--topology", topology)
			mapped, _, errMapped := b.forecast(ctx, "--trace", path, "--topology", topology, "--placement", "mapped")
			if err := cmp.Or(errWrite, errBlock, errMapped); err != nil {
				return err
			}
			const computed = 100 * steps * computeMicros / 1e6
			fmt.Printf(" %.0f%%, %.0f%% (%.2fx) |", computed/block.Seconds, computed/mapped.Seconds, block.Seconds/mapped.Seconds)
		}
		fmt.Println()
	}
	return nil
}
