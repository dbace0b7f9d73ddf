package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

const moreOps = "allgatherv,alltoallv,reduce_scatter_block,iallreduce,ibcast"

// perCall sweeps four of eight hosts once, and judges the strict level.
func perCall(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 8, func(b bed, eight string) error {
		four, err := b.firstHosts(eight, 4)
		if err != nil {
			return err
		}
		scope := append(networkFlags(four), "--collectives", networkOps+","+moreOps, "--sizes", "4KiB:1MiB")
		if _, err := b.sweep(ctx, 6*time.Minute, append(scope, "--per-call")...); err != nil {
			return err
		}
		for _, c := range []struct {
			name   string
			ranks  int
			args   []string
			target float64
		}{
			{"the five of net", 4, []string{"5", networkOps, networkSizes}, 1.65},
			{"five more", 4, []string{"5", moreOps, networkSizes}, 1.3},
			{"the five on halves of 8 hosts", 8, []string{"5", networkOps, networkSizes, "halves"}, 1.6},
		} {
			setUp := fmt.Sprintf(`eval "$(%s env --require --per-call --ranks %d --ppn 1)"`, program, c.ranks)
			comparisons, err := b.judgeOn(ctx, eight, c.ranks, c.args, newSide("per call", setUp))
			if err != nil {
				return err
			}
			found := comparisons[0]
			figure(fmt.Sprintf("%s, speed-up (%d launches a side)", c.name, networkRounds), found.mean, ">=", c.target)
			figure(c.name+", worst cell", found.worstCell, ">=", 0.9)
			fmt.Printf("    by size:%s\n    worst cell: %s of %d bytes\n", found.bySize, found.worstAt.op, found.worstAt.bytes)
		}
		// The files have fewer collectives to spend the same time on.
		if _, err := b.sweep(ctx, 3*time.Minute, append(networkFlags(four), "--sizes", "4KiB:1MiB", "--safety", "fast")...); err != nil {
			return err
		}
		return b.espressoPerCall(ctx, four)
	})
}

func (b bed) firstHosts(hostfile string, count int) (string, error) {
	text, err := os.ReadFile(hostfile)
	if err != nil {
		return "", err
	}
	path := filepath.Join(b.folder, "first-hosts")
	return path, os.WriteFile(path, []byte(strings.Join(strings.SplitAfter(string(text), "\n")[:count], "")), 0o644)
}

var totalEnergy = regexp.MustCompile(`(?m)^! +total energy += +(\S+)`)

func (b bed) espressoPerCall(ctx context.Context, hostfile string) error {
	all, err := b.realPrograms(ctx)
	if err != nil {
		return err
	}
	command := b.acrossHosts(hostfile, all[slices.IndexFunc(all, func(a application) bool { return a.command[0] == "pw.x" })])
	files, err := b.wholeRunGain(ctx, "ESPRESSO, files at fast", command)
	if err != nil {
		return err
	}
	chosen, err := b.wholeRunGain(ctx, "ESPRESSO, per call at strict", command, "--per-call", "--safety", "strict")
	if err != nil {
		return err
	}
	figure("Quantum ESPRESSO, per call over files", chosen/files, ">=", 1)
	for _, wrapper := range [][]string{nil, {program, "run", "--per-call", "--require", "--"}} {
		run, err := b.exec(ctx, append(wrapper, command...)...)
		if err != nil {
			return err
		}
		fmt.Printf("    per call %t: %s\n", wrapper != nil, totalEnergy.FindString(run.output))
	}
	return nil
}

// chooserCosts measures what a job pays whose calls no rule covers.
func chooserCosts(ctx context.Context, b bed) error {
	tools, err := libraries.FindTools(b.mpirun, "", b.env())
	if err != nil {
		return err
	}
	base, compiler, err := libraries.Prepare(ctx, tools)
	if err != nil {
		return err
	}
	binaries, err := chooser.Build(ctx, compiler, base.Describe(), b.folder)
	if err != nil {
		return err
	}
	deployment := deploymentThatGainsNothing(chooser.Library{Library: base, Binaries: binaries})
	for _, file := range deployment.Files {
		if err := os.WriteFile(filepath.Join(b.folder, file.Name), []byte(file.Content), 0o644); err != nil {
			return err
		}
	}
	choosing := append([]string{"env"}, jobenv.Tuned(nil, "costs", deployment.In(b.folder).Variables())...)
	hollow, err := b.build(ctx, "hollow", "-shared", "-fPIC")
	if err != nil {
		return err
	}
	passed, err := b.build(ctx, "passed", hollow)
	if err != nil {
		return err
	}
	fmt.Println("2 ranks on this machine")
	if err := b.costsUnder(ctx, choosing, true, "mpirun", "-n", "2", passed); err != nil {
		return err
	}
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		return b.costsUnder(ctx, choosing, false, "mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", passed)
	})
}

// deploymentThatGainsNothing has four rules for each collective, all for large sizes.
func deploymentThatGainsNothing(library chooser.Library) tuning.Deployment {
	var blocks []tuning.Block
	for _, layout := range []tuning.Layout{{Ranks: 2, PPN: 2}, {Ranks: 4, PPN: 1}} {
		block := tuning.Block{Ranks: layout.Ranks, PPN: layout.PPN}
		for _, op := range slices.DeleteFunc(collectives.Every(), func(op collectives.Op) bool { return !op.HasSize() }) {
			offers := library.Offers(op, layout)
			for i, offer := range offers[max(len(offers)-4, 0):] {
				block.Rules = append(block.Rules, collectives.Rule{Op: op, FromBytes: 1 << (18 + i), ToBytes: 2<<(18+i) - 1, Candidate: offer.Candidate})
			}
		}
		blocks = append(blocks, block)
	}
	return library.Deploy(nil, blocks)
}

func (b bed) costsUnder(ctx context.Context, choosing []string, hasCores bool, command ...string) error {
	const launches = 21
	var start, call [2][]float64
	for i := range 2 * launches {
		run, err := b.exec(ctx, slices.Concat(choosing[:i%2*len(choosing)], command)...)
		var millis, nanos float64
		if err == nil {
			_, err = fmt.Sscan(run.output, &millis, &nanos)
		}
		if err != nil {
			return err
		}
		start[i%2], call[i%2] = append(start[i%2], millis), append(call[i%2], nanos)
	}
	figure(fmt.Sprintf("start-up, ms more (medians of %d launches)", launches), stats.Median(start[1])-stats.Median(start[0]), "<=", 20)
	if hasCores {
		figure("a call passed on, ns more", stats.Median(call[1])-stats.Median(call[0]), "<=", 25)
	}
	return nil
}
