package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/tuning"
)

// dataFiles returns the files under BENCH_DATA that match some patterns.
func dataFiles(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		if folder := os.Getenv("BENCH_DATA"); folder != "" {
			matches, _ := filepath.Glob(filepath.Join(folder, pattern)) // the patterns are well formed
			paths = append(paths, matches...)
		}
	}
	if len(paths) == 0 {
		fmt.Printf("  NOT MEASURED: BENCH_DATA holds no %s\n", strings.Join(patterns, " or "))
	}
	return paths
}

func readAll(path string) (rows []tuning.Measurement, err error) {
	err = formats.Reader{Omit: func(formats.Omission) {}, Add: func(m tuning.Measurement, _ formats.Kind) error { rows = append(rows, m); return nil }}.ReadFile(path)
	return rows, err
}

func decoded[T any](ctx context.Context, b bed, args ...string) (value T, err error) {
	run, err := b.exec(ctx, slices.Concat([]string{program}, args, []string{"--json"})...)
	if err != nil {
		return value, err
	}
	return value, json.Unmarshal([]byte(run.output), &value)
}

func pingPongFits(ctx context.Context, b bed) error {
	fmt.Println("Hockney pieces on ping-pong files: mean relative error")
	for _, path := range dataFiles("pingpong/*latency.out", "pingpong/*PingPong.out") {
		fit, fitErr := decoded[imports.Fits](ctx, b, "fit", path)
		rows, err := readAll(path)
		if err := errors.Join(fitErr, err); err != nil {
			return err
		}
		var sum float64
		for _, m := range rows {
			sum += math.Abs(fit.Hockney.Send(float64(m.Bytes))/m.Median - 1)
		}
		figure(fmt.Sprintf("%s (%d)", filepath.Base(path), len(fit.Hockney.Segments)), sum/float64(len(rows)), "<=", 0.05)
	}
	return nil
}

// leftOutRankCounts imports all rank counts of a collective but one, and scores
// explain's advice for that one on its measured times.
func leftOutRankCounts(ctx context.Context, b bed) error {
	fmt.Println("Advice for a rank count that was left out")
	for _, path := range dataFiles("clusters/*.csv") {
		rows, err := readAll(path)
		if err != nil {
			return err
		}
		var gains []float64
		var done []tuning.Measurement
		for _, m := range rows {
			if key := (tuning.Measurement{Op: m.Op, Ranks: m.Ranks}); !slices.Contains(done, key) {
				more, err := b.scoreLeftOut(ctx, rows, m.Op, m.Ranks)
				if err != nil {
					return err
				}
				done, gains = append(done, key), append(gains, more...)
			}
		}
		name, mean := strings.TrimSuffix(filepath.Base(path), ".csv"), stat.GeometricMean(gains, nil)
		losses := lossesIn(gains)
		if name == "leonardo" {
			figure(name+", speed-up", mean, ">=", 1.18)
			figure(name+", cells under 0.9", losses, "<=", 1)
		} else {
			figure(name+", cells under 0.9", losses, "<=", 0)
		}
		fmt.Printf("    %s: %.3f over %d cells, the worst at %.2f\n", name, mean, len(gains), slices.Min(append(gains, 1)))
	}
	return nil
}

// scoreLeftOut scores the cells that have the default and two more. A choice
// that a cell lacks counts as the default.
func (b bed) scoreLeftOut(ctx context.Context, rows []tuning.Measurement, op collectives.Op, ranks int) ([]float64, error) {
	var kept []tuning.Measurement
	times := map[int]map[string]float64{}
	for _, m := range slices.DeleteFunc(slices.Clone(rows), func(m tuning.Measurement) bool { return m.Op != op }) {
		switch {
		case m.Ranks != ranks:
			kept = append(kept, m)
		case times[m.Bytes] == nil:
			times[m.Bytes] = map[string]float64{m.Algorithm: m.Median}
		default:
			times[m.Bytes][m.Algorithm] = m.Median
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	path := filepath.Join(b.folder, "kept.csv")
	if err := writeCSV(path, slices.Values(kept)); err != nil {
		return nil, err
	}
	imported, err := decoded[imports.Summary](ctx, b, "import", path)
	var gains []float64
	for bytes, cell := range times {
		if err != nil || len(cell) < 3 || cell["default"] == 0 {
			continue
		}
		var advice []choose.Explanation
		if advice, err = decoded[[]choose.Explanation](ctx, b, "explain", string(op), "--import", imported.ID,
			"--safety", "fast", "--ranks", fmt.Sprint(ranks), "--size", fmt.Sprint(bytes)); err == nil {
			gains = append(gains, cell["default"]/cmp.Or(cell[advice[0].Algorithm], cell["default"]))
		}
	}
	return gains, err
}

func writeCSV(path string, rows iter.Seq[tuning.Measurement]) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	writer, err := formats.NewCSVWriter(file)
	for m := range rows {
		err = cmp.Or(err, writer.Write(m))
	}
	return errors.Join(err, writer.Flush(), file.Close())
}

func importSpeed(ctx context.Context, b bed) error {
	fmt.Println("Importing generated rows, each a cell of its own")
	var seconds []float64
	for _, count := range []int{100_000, 1_000_000} {
		path := filepath.Join(b.folder, fmt.Sprint(count, ".csv"))
		if err := writeCSV(path, generated(count)); err != nil {
			return err
		}
		run, err := b.exec(ctx, program, "import", path)
		if err != nil {
			return err
		}
		figure(fmt.Sprint(count, " rows, s"), run.took.Seconds(), "<=", 10)
		figure(fmt.Sprint(count, " rows, peak MB"), run.peakMegabytes, "<=", 300)
		seconds = append(seconds, run.took.Seconds())
	}
	figure("time for ten times the rows", seconds[1]/seconds[0], "<=", 12)
	return nil
}

func generated(count int) iter.Seq[tuning.Measurement] {
	return func(yield func(tuning.Measurement) bool) {
		random, algorithms := rand.New(rand.NewPCG(1, 1)), []string{"default", "ring", "rabenseifner", "recursive_doubling"}
		for i := range count {
			micros, ranks := math.Round(1000+1e6*random.Float64())/1000, 2+i/4%50
			if !yield(tuning.Measurement{Op: collectives.Allreduce, Algorithm: algorithms[i%4], Ranks: ranks, Nodes: ranks,
				Bytes: 8 + i/200*8, Samples: 100, P25: micros, Median: micros, P75: micros}) {
				return
			}
		}
	}
}
