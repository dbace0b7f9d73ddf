package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
)

const coverageRounds = 3

// sixMinutes sweeps six of eight hosts with no --ranks, and judges what ordinary jobs get
// after that sweep, and after another that extends it.
func sixMinutes(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 8, func(b bed, hostfile string) error {
		six, err := b.firstHosts(hostfile, 6)
		if err != nil {
			return err
		}
		for _, flags := range [][]string{{"--hostfile", six, "--sizes", "8:512KiB"}, {"--extend"}} {
			if _, err := b.sweep(ctx, 6*time.Minute, flags...); err != nil {
				return err
			}
			if err := b.judgeJobs(ctx, hostfile); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b bed) judgeJobs(ctx context.Context, hostfile string) error {
	var thinGains []float64
	tuned, worst := 0.0, math.Inf(1)
	for ppn, counts := range [][]int{1: {2, 3, 4, 5, 6, 8}, 2: {2, 3, 4, 5, 6}} {
		for _, nodes := range counts {
			layout := tuning.Packed(nodes*ppn, ppn)
			flags := []string{"env", "--ranks", fmt.Sprint(layout.Ranks), "--ppn", fmt.Sprint(ppn)}
			settings, err := decoded[serve.Settings](ctx, b, flags...)
			if err != nil {
				return err
			}
			c := comparison{mean: 1, worstCell: 1}
			if settings.State == tuning.Tuned {
				side := newSide("tuned", fmt.Sprintf(`eval "$(%s %s --require)"`, program, strings.Join(flags, " ")))
				if c, err = b.judgeLayout(ctx, hostfile, layout, networkSizes, side); err != nil {
					return err
				}
				tuned++
			}
			if worst = min(worst, c.worstCell); ppn == 1 {
				thinGains = append(thinGains, c.mean)
			}
			fmt.Printf("    %d hosts of %d: %s, %.3f; worst cell %.2f %v\n", nodes, ppn, settings.Answer, c.mean, c.worstCell, c.worstAt)
		}
	}
	figure("jobs of 11 that get settings at strict", tuned, ">=", 10)
	figure("one rank a host, speed-up (1 for a job without)", stat.GeometricMean(thinGains, nil), ">=", 1.2)
	figure(fmt.Sprintf("worst cell of any job (%d launches a side)", coverageRounds), worst, ">=", 0.9)
	return nil
}

func (b bed) judgeLayout(ctx context.Context, hostfile string, layout tuning.Layout, sizes string, tuned *side) (comparison, error) {
	judge, err := b.build(ctx, "judge")
	base := newSide("default", "")
	for round := 0; round < coverageRounds && err == nil; round++ {
		err = b.round(ctx, []*side{base, tuned}, "mpirun", "--hostfile", hostfile,
			"--map-by", fmt.Sprintf("ppr:%d:node", layout.PPN), "-n", fmt.Sprint(layout.Ranks), judge, "3", networkOps, sizes)
	}
	if err != nil {
		return comparison{}, err
	}
	return compare(base, tuned, false), nil
}

// manyLayouts times env on a published folder of made-up results.
func manyLayouts(ctx context.Context, b bed) error {
	library, err := libraries.Behind(ctx, b.mpirun, b.env())
	if err != nil {
		return err
	}
	var results []tuning.Result
	kinds := madeUpResults(library, 2)
	for _, ppn := range []int{1, 2, 8, 32, scalePPN} {
		for i, nodes := range []int{2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 640, 768, 1024} {
			result := kinds[i%len(kinds)]
			result.Layout = tuning.Packed(nodes*ppn, ppn)
			results = append(results, result)
		}
	}
	t := tuning.Tuning{Format: tuning.Format, ID: "many", Partition: "local", Library: library.Describe().ID, Reach: madeup.Reach}
	t.Results = madeup.Verified(results, library.Vet)
	start := time.Now()
	index, files := publish.Build(library, t, mpi.Index{}, nil)
	fmt.Printf("%d made-up layouts, whose %d files were built in %.1f s\n", len(results), len(files), time.Since(start).Seconds())
	index.Verified = time.Now()
	dir := site.Home(filepath.Join(b.folder, "home")).Published()
	if _, err := dir.WriteTuning(t, files, false); err != nil {
		return err
	}
	if _, err := dir.WriteIndex(index, false); err != nil {
		return err
	}
	syscall.Sync() // writing the files back would disturb the times
	for _, layout := range []tuning.Layout{results[len(results)-1].Layout, tuning.Packed(300*scalePPN, scalePPN)} {
		fmt.Printf("    %s: %s\n", layout, index.Answer(layout, "strict"))
		if err := b.timeCommand(ctx, 20, "env", "--require", "--ranks", fmt.Sprint(layout.Ranks), "--ppn", fmt.Sprint(layout.PPN)); err != nil {
			return err
		}
	}
	// How long the program takes to start at all varies twofold on a shared machine.
	return b.timeCommand(ctx, 20, "version")
}

func lossesIn(gains []float64) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(gains), func(gain float64) bool { return gain >= 0.9 })))
}
