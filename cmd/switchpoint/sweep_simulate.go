package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/place"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/usage"
)

// simulateSweep races the library's algorithms in SimGrid. Nothing is stored or published.
func (a *cli) simulateSweep(cmd *cobra.Command, p placing) error {
	index, results, err := a.swept(p.library)
	if err != nil {
		return err
	} else if len(results) == 0 {
		return fmt.Errorf("partition %q has no fitted costs to simulate with: run 'switchpoint sweep' on a few of its nodes first", a.config.Partition)
	}
	if !cmd.Flags().Changed("ranks") || slices.Max(a.config.Ranks) > simgrid.MostRanks || len(a.config.PPN) > 1 {
		return usage.Mark(fmt.Errorf("give the --ranks to simulate, up to %d, and one --ppn at most", simgrid.MostRanks))
	}
	if i := slices.IndexFunc(a.config.Collectives, func(op collectives.Op) bool { return !slices.Contains(collectives.All(), op) }); i >= 0 {
		return usage.Mark(fmt.Errorf("%s cannot be simulated: choose from %v", a.config.Collectives[i], collectives.All()))
	}
	if len(a.config.PPN) > 0 {
		p.source.Cores = a.config.PPN[0]
	}
	if a.config.Topology == "" {
		a.config.Topology = place.OneSwitch(slices.Max(a.config.Ranks), cmp.Or(p.source.Cores, results[len(results)-1].PPN))
	}
	library, errLibrary := libraries.Open(index.Library)
	placer, simulation, errMachine := p.placer(a, cmd)
	if err := cmp.Or(errLibrary, errMachine, a.home.Create()); err != nil {
		return err
	}
	result := terminal.SimulatedSweep{Topology: a.config.Topology, Costs: placer.Costs}
	for _, ranks := range a.config.Ranks {
		race := simgrid.Race{Simulation: simulation, MinBytes: a.config.Sizes.Min, MaxBytes: a.config.Sizes.Max, Cache: a.home.Cache()}
		if race.Slots, err = placer.Block(ranks); err != nil {
			return err
		}
		race.Timeout = time.Duration(a.config.Budget) / time.Duration(len(a.config.Ranks))
		race.Enter(library, a.config.Collectives, a.safety(), collectives.Denials(a.config.Deny))
		a.log.Infof("simulating %d ranks", ranks)
		advice, err := race.Run(cmd.Context())
		if result.Advice = append(result.Advice, advice...); err != nil {
			return err
		}
	}
	return show(a, result, terminal.SimulatedSweep.String)
}
