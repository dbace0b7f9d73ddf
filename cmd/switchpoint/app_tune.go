package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"switchpoint/internal/app"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

// appBudgetShare of a full sweep's budget is an application's.
const appBudgetShare = 0.22

func newAppTuneCommand(a *cli) *cobra.Command {
	var budget config.Duration
	var unconfirmed bool
	cmd := &cobra.Command{
		Use:   "tune NAME",
		Short: "Tune just the calls that an application makes",
		Long: `Replay the newest profile's messages and collectives on its layout, and search the
knobs and algorithms on those. If the budget allows, run the profiled command again,
against the general tuning or the default. Unless it is slower, serve the result to
'env --app NAME'.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		found, err := a.profiles(cmd, args[0], store.Filter{Limit: 1})
		if err != nil {
			return err
		}
		t := app.Tuner{Profile: found[0], Confirm: !unconfirmed}
		if t.Profile.Partition != string(a.config.Partition) {
			return usage.Mark(fmt.Errorf("%s was last profiled on %q: give that as --partition", args[0], t.Profile.Partition))
		}
		t.Job.Job, t.Precision = a.job(), 0.02
		t.Budget = cmp.Or(time.Duration(budget), time.Duration(appBudgetShare*float64(a.config.Budget)))
		if queued, err := batch.MustSubmit(cmd.Context(), a.config, a.env, true); err != nil {
			return err
		} else if queued {
			return a.allocate(cmd.Context(), t.Profile.Layout, 2*t.Budget)
		}
		if t.Request, err = a.request(cmd); err != nil {
			return err
		}
		if t.Profile.Program != nil {
			if err := t.Request.ReadCommand(t.Profile.Command); err != nil {
				return err
			}
		}
		// Users keep theirs in their own homes.
		if site.Home(a.published).IsAnothers() {
			t.Published = a.home.Published()
		}
		progress := newProgress(a)
		t.Progress = progress.update
		result, err := t.Tune(cmd.Context())
		if progress.close(); err != nil {
			return err
		}
		if result.Comparison != nil {
			err = a.keep(cmd.Context(), a.home.PostComparison(*result.Comparison))
		}
		return errors.Join(err, show(a, result, terminal.Tuned))
	})
	a.toolFlags(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Safety, "safety", "the level to confirm and to list: reproducible, strict or fast")
	cmd.Flags().Var(&a.config.Hostfile, "hostfile", "hosts to measure (default: the job's, or this machine)")
	cmd.Flags().Var(&budget, "budget", "time for sweeping and confirming (default: 22% of a full sweep's)")
	cmd.Flags().BoolVar(&unconfirmed, "no-compare", false, "serve the result without running the program")
	return cmd
}
