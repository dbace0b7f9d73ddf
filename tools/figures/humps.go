package main

import (
	"context"
	"fmt"
	"path/filepath"

	"switchpoint/internal/tuning"
)

// twoHumps compares the default with itself while allreduce takes twice as long in a random half of the launches.
func twoHumps(ctx context.Context, b bed) error {
	const comparisons = 8
	fmt.Println("compare of the default with itself, 2 ranks, allreduce's time doubled in a random half of the launches")
	scope := []string{"--collectives", "allreduce", "--sizes", "8:8KiB"}
	wrapper, err := b.build(ctx, "humps", "-shared", "-fPIC")
	if err == nil {
		_, err = b.exec(ctx, append([]string{program, "sweep", "--ranks", "2", "--budget", "20s"}, scope...)...)
	}
	if err != nil {
		return err
	}
	var claims, clearCells, cells int
	for seed := 1; seed <= comparisons; seed++ {
		counter := filepath.Join(b.folder, fmt.Sprint("launches", seed))
		b.prefix = []string{"env", "LD_PRELOAD=" + wrapper, fmt.Sprint("HUMPS_SEED=", seed), "HUMPS_COUNTER=" + counter}
		c, err := b.compare(ctx, append([]string{"--tuning", "default", "--budget", "20s"}, scope...)...)
		if err != nil {
			return err
		}
		if c.Outcome != tuning.Unclear {
			claims++
		}
		for _, cell := range c.Collectives.Cells {
			if cells++; cell.Gain.IsClear() {
				clearCells++
			}
		}
		fmt.Printf("    speed-up %s in %d pairs\n", c.Gain, c.Pairs)
	}
	// One 95% interval in twenty is clear by chance, and a comparison's cells err together.
	figure(fmt.Sprintf("comparisons that claim a difference, of %d", comparisons), float64(claims), "<=", 1)
	figure(fmt.Sprintf("cells that claim a difference, of %d", cells), float64(clearCells), "<=", float64(cells/comparisons))
	return nil
}
