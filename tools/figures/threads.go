package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"

	"switchpoint/internal/app/hybrid"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning/node"
)

func triad(ctx context.Context, b bed) error {
	fmt.Println("memory against a plain triad, 5 alternating runs")
	plain := filepath.Join(b.folder, "triad")
	_, err := b.exec(ctx, "clang", "-O2", "-fopenmp", "-o", plain, "tools/figures/src/triad.c")
	var ours, theirs []float64
	for len(ours) < 5 && err == nil {
		var s node.Survey
		if s, err = decoded[node.Survey](ctx, b, "memory"); err == nil {
			var speed float64
			speed, err = b.picked(ctx, false, `speed (\S+)`, "env", "OMP_NUM_THREADS=2", "OMP_PLACES=cores", "OMP_PROC_BIND=spread", plain, fmt.Sprint(s.ArrayBytes))
			ours, theirs = append(ours, s.Processors[0].BytesPerSecond), append(theirs, speed)
		}
	}
	if err == nil {
		figure(fmt.Sprintf("%.1f GB/s against %.1f, difference", stats.Median(ours)/1e9, stats.Median(theirs)/1e9), math.Abs(stats.Median(ours)/stats.Median(theirs)-1), "<=", 0.1)
	}
	return err
}

// hybrids times both splits of two cores plainly, and races each program from the slower.
func hybrids(ctx context.Context, b bed) error {
	fmt.Println("app hybrid on 2 cores")
	lopsided, errBuild := b.build(ctx, "lopsided", "-fopenmp")
	_, errWater := b.exec(ctx, "sh", "-ec", water, b.folder, "4")
	programs, errInputs := b.realPrograms(ctx)
	if err := cmp.Or(errBuild, errWater, errInputs); err != nil {
		return err
	}
	for _, app := range []struct {
		name    string
		command []string
	}{
		{"FFTW", []string{"sh", "-c", `"$0" 128 10 | sed s/took/seconds/`, programs[1].command[0]}},
		{"GROMACS", []string{"sh", "-c", `cd "$0"; gmx_mpi mdrun -s w4.tpr -pin off -nobackup 2>&1 | awk '$1 == "Time:" { print "seconds", $3 }'`, b.folder}},
		{"uneven steps", []string{lopsided, "uneven"}}, {"a serial half", []string{lopsided, "serial"}},
		{"nothing differs", []string{lopsided, "alone"}},
	} {
		ranks := append([]string{"mpirun", "-n", "2"}, app.command...)
		threads := append([]string{"mpirun", "-n", "1", "--bind-to", "none", "-x", "OMP_NUM_THREADS=2"}, app.command...)
		seconds, err := b.medianSeconds(ctx, ranks, threads)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: 2 ranks take %.3f s, and 2 threads %.3f s\n", app.name, seconds[0], seconds[1])
		slower := map[bool][]string{true: ranks, false: threads}[seconds[0] > seconds[1]]
		var result hybrid.Result
		run, err := b.exec(ctx, append([]string{program, "app", "hybrid", "--json", "--budget", "30s", "--metric", `seconds (\S+)`, "--"}, slower...)...)
		if err := cmp.Or(err, json.Unmarshal([]byte(run.output), &result)); err != nil {
			return err
		}
		if result.Winner == nil {
			fmt.Println("    from the slower, the default is kept")
		} else {
			fmt.Printf("    from the slower, the winner is %s, by %s\n", result.Winner, result.Finding.Gain)
		}
	}
	return nil
}
