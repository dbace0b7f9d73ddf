package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place"
)

// A target is one machine, as we and as Scotch write it. Scotch's leaves are nodes.
type target struct{ ours, scotch string }

var targets = map[int][]target{
	64:   {{"tree:8x8", "cmplt 8"}, {"tree:4x4x4", "tleaf 2 4 2 4 2"}, {"torus:4x4x4", "torus2D 4 4"}, {"torus:4x4x4x1", "torus3D 4 4 4"}},
	512:  {{"tree:64x8", "cmplt 64"}, {"tree:4x8x16", "tleaf 2 4 2 8 2"}, {"torus:4x4x4x8", "torus3D 4 4 4"}, {"torus:8x8x8x1", "torus3D 8 8 8"}},
	1024: {{"tree:32x32", "cmplt 32"}, {"tree:8x16x8", "tleaf 2 8 2 16 2"}, {"torus:8x8x16", "torus2D 8 8"}, {"torus:8x8x4x4", "torus3D 8 8 4"}},
	4096: {{"tree:16x16x16", "tleaf 2 16 2 16 2"}, {"torus:8x8x8x8", "torus3D 8 8 8"}},
}

func (b bed) mapped(ctx context.Context, g graph, topology string) (m place.Mapping, run execution, err error) {
	path, err := g.write(b.folder)
	if err == nil {
		run, err = b.exec(ctx, program, "place", "map", "--json", "--latency", "0", "--traffic", path, "--ranks", fmt.Sprint(g.ranks), "--topology", topology)
	}
	return m, run, cmp.Or(err, json.Unmarshal([]byte(run.output), &m))
}

// scotch returns the score of Scotch's mapping, with no imbalance asked for, and
// whether it overfills a node all the same.
func (b bed) scotch(ctx context.Context, g graph, t target) (score place.Score, overfull bool, err error) {
	source, machine := filepath.Join(b.folder, "graph.grf"), filepath.Join(b.folder, "machine.tgt")
	if err := errors.Join(os.WriteFile(source, []byte(g.forScotch()), 0o644), os.WriteFile(machine, []byte(t.scotch), 0o644)); err != nil {
		return score, false, err
	}
	run, errRun := b.exec(ctx, "scotch_gmap", "-b0", source, machine)
	m, errMachine := place.Source{Topology: t.ours}.Load(ctx)
	if err := cmp.Or(errRun, errMachine); err != nil {
		return score, false, err
	}
	slots, taken := make([]cluster.Slot, g.ranks), map[int]int{}
	for line := range strings.Lines(run.output) {
		var rank, node int
		if _, err := fmt.Sscan(line, &rank, &node); err == nil {
			slots[rank].Node, taken[node] = node, taken[node]+1
			overfull = overfull || taken[node] > m.Hosts[node].Slots
		}
	}
	return place.Placer{Machine: m, Costs: p2p.Of(nil, collectives.Strict)}.Score(place.Traffic{Flows: g.flows}, slots), overfull, nil
}

// realGraphs profiles LAMMPS on 64 ranks. Only the traffic counts, so they may share two cores.
func (b bed) realGraphs(ctx context.Context) (graphs []graph, err error) {
	for _, example := range []string{"melt", "peptide"} {
		input := fmt.Sprintf(`cd /usr/share/lammps/examples/%s; sed 's/^run.*/run 10/' in.%[1]s >"$0/in"; mpirun --oversubscribe -n 64 lmp -in "$0/in" -log none`, example)
		p, err := b.profile(ctx, "LAMMPS "+example, "sh", "-ec", input, b.folder)
		if graphs = append(graphs, ofProfile(p)); err != nil {
			return nil, err
		}
	}
	return graphs, nil
}

func againstScotch(ctx context.Context, b bed) error {
	fmt.Println("place map against scotch_gmap: bytes times hops, ours over Scotch's")
	graphs, err := b.realGraphs(ctx)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	graphs = append(graphs, stencil(false, 8, 8, 8), stencil(true, 8, 8, 8), stencil(false, 32, 32), stencil(true, 16, 8, 8), stencil(false, 16, 16, 16),
		geometric(random, 512, 2), geometric(random, 512, 3), geometric(random, 1024, 2), geometric(random, 1024, 3), geometric(random, 4096, 2))
	var ratios []float64
	overfull := 0
	for _, g := range graphs {
		g = g.shuffled(random)
		fmt.Printf("    %-26s", g.name)
		for _, t := range targets[g.ranks] {
			ours, _, errOurs := b.mapped(ctx, g, t.ours)
			theirs, cheats, errTheirs := b.scotch(ctx, g, t)
			if err := cmp.Or(errOurs, errTheirs); err != nil {
				return err
			} else if ratios = append(ratios, ours.HopBytes/theirs.HopBytes); cheats {
				overfull++
			}
			fmt.Printf("  %s %.2f", t.ours, ratios[len(ratios)-1])
		}
		fmt.Println()
	}
	fmt.Printf("    Scotch overfilled a node in %d of %d cases, which count all the same\n", overfull, len(ratios))
	figure("mean", stat.Mean(ratios, nil), "<=", 0.95)
	figure("worst", slices.Max(ratios), "<=", 1.05)
	cube, _, err := b.mapped(ctx, stencil(false, 8, 8, 8).shuffled(random), "tree:64x8")
	figure("edges cut of a shuffled 8x8x8 stencil on tree:64x8", float64(cube.CutPairs), "<=", 630)
	return err
}

func largeMappings(ctx context.Context, b bed) error {
	fmt.Println("place map on 65,536 ranks, a shuffled 64x32x32 stencil")
	g := stencil(true, 64, 32, 32).shuffled(rand.New(rand.NewPCG(1, 1))).exchanged(1000)
	for _, topology := range []string{"tree:8192x8", "fattree:32x32x64", "torus:16x16x16x16", "torus:16x16x16x16x1", "dragonfly:16x16x8x32"} {
		m, run, err := b.mapped(ctx, g, topology)
		if err != nil {
			return err
		}
		figure(fmt.Sprintf("%s (%.1fx over block), seconds", topology, m.Block.HopBytes/m.HopBytes), run.took.Seconds(), "<=", 10)
		figure(topology+", MB", run.peakMegabytes, "<=", 1000)
	}
	return nil
}
