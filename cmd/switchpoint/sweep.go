package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

func newSweepCommand(a *cli) *cobra.Command {
	var dryRun, resume, extend, exhaustive, simulate bool
	var p placing
	var from, library string
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Measure this machine, some hosts or a partition, and publish a verified tuning",
		Long: `Measure eager limits and collective algorithms against the library's default,
verify the result in fresh launches, and publish it at all three safety levels.
--safety only picks the level whose changes are listed.`,
		Example: `  switchpoint sweep --budget 60s
  switchpoint sweep --partition batch --dry-run
  switchpoint sweep --hostfile hosts --ranks 8,16 --ppn 4 --collectives allreduce,bcast`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) (err error) {
		if p.library = library; simulate {
			return a.simulateSweep(cmd, p)
		}
		ctx, given := cmd.Context(), cmd.Flags().Changed
		d := batch.Dispatcher{Job: a.job()}
		d.Exhaustive = exhaustive
		if given("mpirun") {
			d.Config.Libraries = nil
		}
		libraries := d.Config.LibraryNames()
		if library != "" {
			if _, _, err := d.Config.WithLibrary(library); err != nil {
				return usage.Mark(err)
			}
			libraries = []string{library}
		}
		if extend {
			if err := d.ExtendLast(ctx, given); err != nil {
				return err
			}
		}
		if from != "" {
			if err := d.StartFrom(ctx, from, given("collectives")); err != nil {
				return err
			}
		}
		if d.Submit, err = batch.MustSubmit(ctx, d.Config, a.env, a.namesPartition(cmd.Flags())); err != nil {
			return err
		}
		switch {
		case dryRun:
			return a.showPlan(ctx, d, libraries)
		case resume:
			return a.sweep(&d, func() (tuning.Tuning, error) { return d.ResumeLast(ctx, libraries, given) })
		case !d.Submit && len(d.Config.Libraries) == 0:
			return a.sweep(&d, func() (tuning.Tuning, error) { return d.Run(ctx) })
		}
		// One library's failure does not cost the others their turn.
		for _, name := range libraries {
			failure := a.sweep(&d, func() (tuning.Tuning, error) { return d.Sweep(ctx, name) })
			if failure != nil && name != "" {
				failure = fmt.Errorf("%s: %w", name, failure)
			}
			if err = errors.Join(err, failure); ctx.Err() != nil {
				break
			}
		}
		return err
	})
	a.selectors(cmd)
	a.perCallFlag(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.Var(&a.config.Hostfile, "hostfile", "hosts to measure (default: the partition's, or this machine)")
	flags.Var(&a.config.Collectives, "collectives", "collectives to tune")
	flags.Var(&a.config.Sizes, "sizes", "range of sizes, in bytes per rank")
	flags.Var(&a.config.Budget, "budget", "time for the whole sweep")
	flags.StringVar(&library, "library", "", "sweep only this one of the libraries that the configuration names")
	flags.BoolVar(&dryRun, "dry-run", false, "say what the budget would cover and cost, and store nothing")
	flags.BoolVar(&resume, "resume", false, "go on with the partition's unfinished sweep")
	flags.BoolVar(&extend, "extend", false, "spend a new budget on what the partition's last finished sweep left undone")
	flags.BoolVar(&exhaustive, "exhaustive", false, "race every candidate on every size, with no help from the models")
	flags.StringVar(&from, "from", "", "race only what gained in this imported sweep, to verify and publish it")
	flags.BoolVar(&simulate, "simulate", false, "advise on more --ranks than there are, from SimGrid; publishes nothing")
	flags.StringVar(&a.config.Topology, "topology", "", "the topology to simulate (default: one switch)")
	flags.StringVar(&p.memory, "memory", simgrid.DefaultMemory, "memory for one simulation")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume", "simulate")
	cmd.MarkFlagsMutuallyExclusive("extend", "resume", "simulate")
	cmd.MarkFlagsMutuallyExclusive("per-call", "simulate")
	cmd.MarkFlagsMutuallyExclusive("library", "mpirun")
	return cmd
}

// sweep shows a sweep's progress, and then its result.
func (a *cli) sweep(d *batch.Dispatcher, run func() (tuning.Tuning, error)) error {
	progress := newProgress(a)
	d.Progress = progress.update
	t, err := run()
	if progress.close(); err != nil {
		return err
	}
	return show(a, t, func(t tuning.Tuning) string { return terminal.Tuning(t, a.safety()) })
}

func (a *cli) showPlan(ctx context.Context, d batch.Dispatcher, libraries []string) error {
	if d.Submit {
		estimate, err := d.Estimate(ctx, libraries)
		if err != nil {
			return err
		}
		return show(a, estimate, terminal.Estimate)
	}
	for _, name := range libraries {
		if err := d.Look(ctx, name, func(job sweep.Job, p sweep.Prepared) error {
			forecast, err := job.Forecast(ctx, &p)
			if err != nil {
				return err
			}
			return show(a, terminal.PlanOf(string(a.config.Partition), p, forecast), terminal.Plan.String)
		}); err != nil {
			return err
		}
	}
	return nil
}
