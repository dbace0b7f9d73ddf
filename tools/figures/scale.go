package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
)

const scalePPN, scaleRanks = 128, 16384

// rulesAtScale has the real libraries load files that were merged from made-up results.
func rulesAtScale(ctx context.Context, b bed) (err error) {
	for _, b.mpirun = range []string{
		"mpirun", installed("openmpi5", "mpirun"), "mpirun.mpich", installed("mpich5", "mpirun"), installed("mvapich", "mpirun"),
	} {
		err = errors.Join(err, b.mergedRules(ctx))
	}
	return err
}

func (b bed) mergedRules(ctx context.Context) error {
	library, err := libraries.Behind(ctx, b.mpirun, b.env())
	if err != nil {
		return err
	}
	idle, err := b.build(ctx, "idle")
	if err != nil {
		return err
	}
	fmt.Printf("Rules for %d to %d ranks, merged from made-up results and loaded on 2 ranks: %s\n",
		scalePPN, scaleRanks, library.Describe().ID)
	untuned, err := b.rankMegabytes(ctx, idle, nil)
	if err != nil {
		return err
	}
	for _, family := range []struct {
		name    string
		results []tuning.Result
	}{
		{"2 layouts", madeUpResults(library, scaleRanks/scalePPN)},
		{"8 layouts", madeUpResults(library, 2)},
	} {
		results, start := madeup.Verified(family.results, library.Vet), time.Now()
		index, files := publish.Build(library, tuning.Tuning{ID: "scale", Results: results}, mpi.Index{}, nil)
		took := time.Since(start)
		variables, bytes, err := b.place(index.Match(tuning.Layout{}, collectives.Fast).Served.Portion, files)
		if err != nil {
			return err
		}
		if bytes == 0 {
			return errors.New("no merged rules were published")
		}
		tuned, err := b.rankMegabytes(ctx, idle, variables)
		if err != nil {
			return err
		}
		figure(family.name+", building all files, s", took.Seconds(), "<=", 1)
		figure(fmt.Sprintf("%s, MB that %d kB of files add to a rank's %.0f", family.name, bytes/1000, untuned), tuned-untuned, "<=", 1)
	}
	return nil
}

// madeUpResults returns layouts whose node counts grow by a factor. Each collective
// has two winners, and each layout has its own size at which they change places.
func madeUpResults(library libraries.Library, factor int) (results []tuning.Result) {
	scope := tuning.Scope{Collectives: collectives.All(), MinBytes: 8, MaxBytes: 4 << 20}
	random := rand.New(rand.NewPCG(1, 0))
	winners := map[collectives.Op][]collectives.Offer{}
	for _, op := range scope.Collectives {
		offers := slices.DeleteFunc(library.Offers(op, tuning.Packed(scaleRanks, scalePPN)), func(o collectives.Offer) bool {
			return o.Span != collectives.Confined
		})
		random.Shuffle(len(offers), func(i, j int) { offers[i], offers[j] = offers[j], offers[i] })
		winners[op] = offers[:min(2, len(offers))]
	}
	for ranks := scalePPN; ranks <= scaleRanks; ranks *= factor {
		result := tuning.Result{Layout: tuning.Packed(ranks, scalePPN), Scope: scope, Standing: tuning.First}
		var rules collectives.Rules
		for _, op := range scope.Collectives {
			edges := []int{64, 1 << (10 + random.IntN(5)), 128 << 10}
			if !op.HasSize() {
				edges = []int{0, 1}
			}
			for i, offer := range winners[op][:min(len(winners[op]), len(edges)-1)] {
				rules = append(rules, collectives.Rule{Op: op, FromBytes: edges[i], ToBytes: edges[i+1] - 1, Candidate: offer.Candidate})
				result.Curves = append(result.Curves, tuning.Curve{Op: op, Offer: offer,
					Points: []tuning.Point{{Bytes: edges[0], Micros: 1, Gain: 2}, {Bytes: scope.MaxBytes, Micros: 1, Gain: 2}}})
			}
		}
		for _, safety := range collectives.Levels() {
			result.Levels = append(result.Levels, tuning.Level{Safety: safety, Choices: tuning.Choices{Rules: rules}})
		}
		results = append(results, result)
	}
	return results
}

// place writes a portion's files, and returns the variables that serve it and the files' size.
func (b bed) place(portion mpi.Portion, files []tuning.File) (variables []string, bytes int, err error) {
	for _, file := range files {
		if path.Dir(file.Name) == portion.Folder {
			bytes += len(file.Content)
			err = errors.Join(err, os.WriteFile(filepath.Join(b.folder, path.Base(file.Name)), []byte(jobenv.Place(file, b.folder)), 0o644))
		}
	}
	for _, variable := range (tuning.Deployment{Groups: portion.Groups}).In(b.folder).Variables() {
		variables = append(variables, variable.String())
	}
	return variables, bytes, err
}

// rankMegabytes returns a rank's peak resident memory under some variables.
func (b bed) rankMegabytes(ctx context.Context, idle string, variables []string) (float64, error) {
	const launches = 5
	var peaks []float64
	for range launches {
		run, err := b.exec(ctx, slices.Concat([]string{"env"}, variables, []string{b.mpirun, "-n", "2", idle, "20"})...)
		if err != nil {
			return 0, err
		}
		for line := range strings.Lines(run.output) {
			var nanos, kilobytes float64
			if _, err := fmt.Sscanf(line, "ns %f kB %f", &nanos, &kilobytes); err != nil {
				return 0, fmt.Errorf("a rank printed %q: %w", line, err)
			}
			peaks = append(peaks, kilobytes*1024/1e6)
		}
	}
	return stats.Median(peaks), nil
}
