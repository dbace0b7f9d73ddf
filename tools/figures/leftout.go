package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// leftOutOnHosts sweeps some layouts, and judges on each the files that the others' results give
// it. A sweep would verify such files before it served them; these are judged unverified.
func leftOutOnHosts(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 8, func(b bed, hostfile string) error {
		t, err := decoded[tuning.Tuning](ctx, b, "sweep", "--hostfile", hostfile, "--ranks", "2,3,4,5,6,8", "--ppn", "1",
			"--collectives", networkOps, "--sizes", "16KiB:256KiB", "--budget", (9 * time.Minute).String())
		if err != nil {
			return err
		}
		library, err := libraries.Behind(ctx, b.mpirun, b.env())
		if err != nil {
			return err
		}
		all := t.Results
		gains := map[collectives.Safety][]float64{}
		for i, own := range all {
			t.Results, t.Reach = madeup.Verified(slices.Delete(slices.Clone(all), i, i+1), library.Vet), madeup.Reach
			index, files := publish.Build(library, t, mpi.Index{}, nil)
			for _, safety := range []collectives.Safety{collectives.Strict, collectives.Fast} {
				match := index.Match(own.Layout, safety)
				if fmt.Printf("    %s at %s: %s %v\n", own.Layout, safety, match.Answer, match.Served.Algorithms); match.State != tuning.Tuned {
					continue
				}
				variables, _, err := b.place(match.Served.Portion, files)
				if err != nil {
					return err
				}
				side := newSide("served", "export "+shellescape.QuoteCommand(variables))
				c, err := b.judgeLayout(ctx, hostfile, own.Layout, "24000,50000,100000,200000", side)
				if err != nil {
					return err
				}
				gains[safety] = append(gains[safety], c.cells...)
				fmt.Printf("      %.3f; worst cell %.2f %v\n", c.mean, c.worstCell, c.worstAt)
			}
		}
		for safety, cells := range gains {
			scoreServed(string(safety), cells)
		}
		return nil
	})
}

func scoreServed(name string, gains []float64) {
	figure(name+", cells in 100 that lose over 10%", 100*lossesIn(gains)/float64(len(gains)), "<=", 1)
	fmt.Printf("    %s: %.3f over %d cells, the worst at %.2f\n", name, stat.GeometricMean(gains, nil), len(gains), slices.Min(append(gains, 1)))
}

// leftOutOnClusters scores on each rank count's measured times what the other counts would serve it.
func leftOutOnClusters(ctx context.Context, b bed) error {
	fmt.Println("What is served to a rank count that was left out")
	for _, path := range dataFiles("clusters/*.csv") {
		imported, err := decoded[imports.Summary](ctx, b, "import", path)
		if err != nil {
			return err
		}
		history, err := site.Home(filepath.Join(b.folder, "home")).Open(ctx)
		if err != nil {
			return err
		}
		defer history.Close()
		var gains []float64
		for _, op := range collectives.All() {
			advice, _, err := imports.Newest(ctx, history, store.Filter{ID: imported.ID}, op)
			if err != nil {
				return err
			}
			gains = append(gains, servedGains(op, advice.Results, libraries.VetImported(advice.Sweep.Library))...)
		}
		scoreServed(strings.TrimSuffix(filepath.Base(path), ".csv"), gains)
	}
	return nil
}

// servedGains leaves out the cells of a count that nothing serves, and those that lack a time for the default or the choice.
func servedGains(op collectives.Op, results []tuning.Result, vet choose.Vet) (gains []float64) {
	for i := range results {
		results[i].Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: winningRules(op, results[i], vet)}}}
	}
	for i, own := range results {
		regions := choose.Regions(slices.Delete(slices.Clone(results), i, i+1), madeup.Reach)
		j := slices.IndexFunc(regions, func(r choose.Region) bool { return r.Holds(own.Layout) })
		if j < 0 {
			continue
		}
		rules := regions[j].Merge(collectives.Fast, vet).On(own.Ranks, vet).Rules
		for _, base := range own.Curve(op, collectives.Candidate{}).Points {
			points := own.Curve(op, rules.Choice(op, base.Bytes)).Points
			if k := slices.IndexFunc(points, func(p tuning.Point) bool { return p.Bytes == base.Bytes }); k >= 0 {
				gains = append(gains, base.Micros/points[k].Micros)
			}
		}
	}
	return gains
}

// winningRules stand in for a sweep's: the best algorithm at each size, where it gains enough.
func winningRules(op collectives.Op, result tuning.Result, vet choose.Vet) (rules collectives.Rules) {
	previous := 0
	for _, base := range result.Curve(op, collectives.Candidate{}).Points {
		rule, most := collectives.Rule{Op: op, FromBytes: base.Bytes, ToBytes: base.Bytes}, choose.MinGain
		for _, curve := range result.Curves {
			_, runs := vet(op, curve.Candidate, result.Ranks)
			if point, timed := curve.At(base.Bytes); runs && timed && point.Gain >= most {
				rule.Candidate, most = curve.Candidate, point.Gain
			}
		}
		if last := len(rules) - 1; last >= 0 && rules[last].ToBytes == previous && rules[last].Candidate == rule.Candidate {
			rules[last].ToBytes = base.Bytes
		} else if !rule.IsDefault() {
			rules = append(rules, rule)
		}
		previous = base.Bytes
	}
	return rules
}
