package main

import (
	"github.com/spf13/cobra"

	"switchpoint/internal/report"
	"switchpoint/internal/tuning"
)

func newSweepCommand(a *app) *cobra.Command {
	var dryRun, resume, exhaustive bool
	var from string
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Measure this machine or some hosts, and publish a verified tuning",
		Long: `Measure eager limits and collective algorithms against the library's default,
verify the result in fresh launches, and publish it at all three safety levels.
--safety only picks the level whose changes are listed.`,
		Example: `  switchpoint sweep --budget 60s
  switchpoint sweep --hostfile hosts --ranks 8,16 --ppn 4 --collectives allreduce,bcast`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) (err error) {
		job := a.job()
		job.Exhaustive = exhaustive
		if from != "" {
			if err := job.StartFrom(cmd.Context(), from, cmd.Flags().Changed("collectives")); err != nil {
				return err
			}
		}
		if dryRun {
			p, err := job.DryRun(cmd.Context())
			if err != nil {
				return err
			}
			return show(a, report.PlanOf(string(a.config.Partition), p.Plan, p.Site.Library, p.Nodes, p.Inherited), report.Plan.String)
		}
		progress := newProgress(a)
		job.Progress = progress.update
		var t tuning.Tuning
		if resume {
			t, err = job.Resume(cmd.Context(), cmd.Flags().Changed)
		} else {
			t, err = job.Run(cmd.Context())
		}
		progress.close()
		if err != nil {
			return err
		}
		return show(a, t, func(t tuning.Tuning) string { return report.Tuning(t, a.safety()) })
	})
	a.selectors(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.Var(&a.config.Hostfile, "hostfile", "hosts to measure (default: this machine)")
	flags.Var(&a.config.Collectives, "collectives", "collectives to tune")
	flags.Var(&a.config.Sizes, "sizes", "range of sizes, in bytes per rank")
	flags.Var(&a.config.Budget, "budget", "time for the whole sweep")
	flags.BoolVar(&dryRun, "dry-run", false, "look at the library and hosts, and print the plan")
	flags.BoolVar(&resume, "resume", false, "go on with the partition's unfinished sweep")
	flags.BoolVar(&exhaustive, "exhaustive", false, "race every candidate on every size, with no help from the models")
	flags.StringVar(&from, "from", "", "race only what gained in this imported sweep, to verify and publish it")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	return cmd
}
