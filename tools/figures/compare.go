package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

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
