package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/proc"
)

// farTrip, in nanoseconds, lies in the gap between near and far round trips.
const farTrip = 180

type cell struct {
	op    string
	bytes int
	far   bool
}

// A side is one way to set up the environment, and the judge's times under it.
type side struct {
	name string
	// setUp is shell code to run before the launcher.
	setUp string
	times map[cell][]float64
}

func newSide(name, setUp string) *side { return &side{name, setUp, map[cell][]float64{}} }

func (b bed) tunedSide(safety, partition string) *side {
	return newSide(safety, fmt.Sprintf(`eval "$(%s env --require --safety %s --partition %s --mpirun %s)"`, program, safety, partition, shellescape.Quote(b.mpirun)))
}

// round launches the judge once for each side, in random order.
func (b bed) round(ctx context.Context, sides []*side, command ...string) error {
	for _, i := range rand.Perm(len(sides)) {
		run, err := b.exec(ctx, append([]string{"sh", "-ec", sides[i].setUp + "\nexec \"$@\"", "sh"}, command...)...)
		if err != nil {
			return err
		}
		for line := range strings.Lines(run.output) {
			var c cell
			var micros, before, after float64
			if _, err := fmt.Sscan(line, &c.op, &c.bytes, &micros, &before, &after); err != nil {
				return fmt.Errorf("the judge's line %q: %w", line, err)
			}
			if c.far = before > farTrip; c.far == (after > farTrip) {
				sides[i].times[c] = append(sides[i].times[c], micros)
			}
		}
	}
	return nil
}

// fewestLaunches returns how often the least seen of cells was timed at a
// distance, on any side.
func fewestLaunches(sides []*side, cells int, far bool) int {
	var counts []int
	for _, s := range sides {
		for c, times := range s.times {
			if c.far == far {
				counts = append(counts, len(times))
			}
		}
	}
	if len(counts) < cells*len(sides) {
		return 0
	}
	return slices.Min(counts)
}

// A comparison is the default's median time over another side's, at one distance.
type comparison struct {
	mean, worstCell, worstSize float64
	worstAt                    cell
	bySize                     string
	cells                      []float64
}

func compare(base, other *side, far bool) comparison {
	var all []float64
	bySize := map[int][]float64{}
	result := comparison{worstCell: math.Inf(1), worstSize: math.Inf(1)}
	for c, times := range other.times {
		if c.far == far {
			gain := stats.Median(base.times[c]) / stats.Median(times)
			all, bySize[c.bytes] = append(all, gain), append(bySize[c.bytes], gain)
			if gain < result.worstCell {
				result.worstCell, result.worstAt = gain, c
			}
		}
	}
	result.mean, result.cells = stat.GeometricMean(all, nil), all
	for _, bytes := range slices.Sorted(maps.Keys(bySize)) {
		gain := stat.GeometricMean(bySize[bytes], nil)
		result.worstSize = min(result.worstSize, gain)
		result.bySize += fmt.Sprintf(" %d:%.2f", bytes, gain)
	}
	return result
}

// build compiles a file of src with the bed's library.
func (b bed) build(ctx context.Context, name string, flags ...string) (string, error) {
	tools, err := libraries.FindTools(b.mpirun, "", b.env())
	if err != nil {
		return "", err
	}
	_, compiler, err := libraries.Prepare(ctx, tools)
	path := filepath.Join(b.folder, name)
	if err == nil {
		_, err = proc.Output(ctx, compiler.Env, compiler.Path, slices.Concat([]string{"-O2", "-o", path, "tools/figures/src/" + name + ".c"}, compiler.Flags, flags)...)
	}
	return path, err
}
