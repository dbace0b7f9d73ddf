package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/internal/report"
	"switchpoint/internal/tuning"
)

func (b bed) compare(ctx context.Context, args ...string) (c tuning.Comparison, err error) {
	run, err := b.exec(ctx, append([]string{program, "compare", "--json"}, args...)...)
	if err != nil {
		return c, err
	}
	return c, json.Unmarshal([]byte(run.output), &c)
}

func honestComparisons(ctx context.Context, b bed) error {
	fmt.Println("compare on this machine, 2 ranks")
	steady, err := b.build(ctx, "steady")
	if err == nil {
		_, err = b.exec(ctx, program, "sweep", "--budget", "20s", "--collectives", "allreduce,alltoall", "--sizes", "8:64KiB")
	}
	if err != nil {
		return err
	}
	for _, trial := range []struct {
		name, relation string
		target, runs   int
		args           []string
	}{
		{"the default against itself, collectives", "<=", 3, 20, []string{"--tuning", "default", "--budget", "8s"}},
		{"the default against itself, a program", "<=", 3, 20, []string{"--tuning", "default", "--budget", "10s", "--", "mpirun", "-n", "2", steady, "500"}},
		{"a tenth more work on the default's side", ">=", 5, 5, []string{"--budget", "1m", "--metric", `took (\S+)`, "--", "mpirun", "-n", "2",
			"sh", "-c", `steps=2200; [ -z "$SWITCHPOINT_TUNING" ] || steps=2000; exec "$0" $steps`, steady}},
	} {
		var claims float64
		var ratios []float64
		for range trial.runs {
			c, err := b.compare(ctx, trial.args...)
			if err != nil {
				return err
			} else if ratios = append(ratios, c.Gain.Ratio); c.Outcome != tuning.Unclear {
				claims++
			}
		}
		figure(fmt.Sprintf("%s: claims in %d", trial.name, trial.runs), claims, trial.relation, float64(trial.target))
		fmt.Printf("    speed-ups from %.3f to %.3f\n", slices.Min(ratios), slices.Max(ratios))
	}
	return nil
}

// An application is a real program, with its arguments for compare.
type application struct {
	name, metric string
	command      []string
}

// realPrograms puts their inputs into the bed's folder, where they are to run.
func (b bed) realPrograms(ctx context.Context) ([]application, error) {
	fft, err := b.build(ctx, "fft", "-lfftw3_mpi", "-lfftw3", "-lm")
	if err != nil {
		return nil, err
	}
	_, err = b.exec(ctx, "sh", "-ec", `cd "$0"; examples=/usr/share/lammps/examples/peptide
		sed 's/^run.*/run 30/' $examples/in.peptide >in.peptide; zcat -f $examples/data.peptide* >data.peptide
		sed 's/block 0 10/block 0 ${n}/; s/^run.*/run 100/' $examples/../melt/in.melt >in.melt
		cp /usr/share/espresso/pseudo/Si.pz-vbc.UPF "$OLDPWD/internal/figures/src/silicon.in" .`, b.folder)
	return []application{
		{"LAMMPS", `Loop time of (\S+)`, []string{"lmp", "-in", "in.peptide", "-log", "none"}},
		{"FFTW", `took (\S+)`, []string{fft, "64", "10"}},
		{"Quantum ESPRESSO", "", []string{"pw.x", "-in", "silicon.in"}},
	}, err
}

func applications(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		apps, err := b.realPrograms(ctx)
		if err == nil {
			_, err = b.sweep(ctx, 3*time.Minute, networkFlags(hostfile, "--safety", "fast")...)
		}
		if err != nil {
			return err
		}
		show := func(args ...string) error {
			c, err := b.compare(ctx, args...)
			if err == nil {
				fmt.Printf("  %-24s %s, %s, %d pairs; %s\n", c.Name, c.Gain.Fine(), c.Outcome.Words(), c.Pairs, report.Side(c, c.Baseline))
			}
			return err
		}
		err = show("--name", "alltoall, protocols only", "--only", "protocols", "--hostfile", hostfile, "--collectives", "alltoall", "--sizes", "64KiB:512KiB", "--budget", "1m")
		for _, app := range apps {
			err = errors.Join(err, show(slices.Concat([]string{"--name", app.name, "--metric", app.metric, "--safety", "fast", "--warmup", "0", "--budget", "2m", "--",
				"mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", "--wdir", b.folder}, app.command)...))
		}
		if path := os.Getenv("BENCH_REPORT"); path != "" && err == nil {
			_, err = b.exec(ctx, program, "report", "--safety", "fast", "--output", path)
		}
		return err
	})
}

func reportSize(ctx context.Context, b bed) error {
	fmt.Println("HTML reports of imports")
	for _, path := range dataFiles("clusters/*.csv") {
		if _, err := b.exec(ctx, program, "import", path); err != nil {
			return err
		}
		run, err := b.exec(ctx, program, "report", "--format", "html", "--safety", "fast")
		if err != nil {
			return err
		}
		figure(filepath.Base(path)+", seconds", run.took.Seconds(), "<=", 2)
		figure(filepath.Base(path)+", MB", float64(len(run.output))/1e6, "<=", 3)
	}
	return nil
}
