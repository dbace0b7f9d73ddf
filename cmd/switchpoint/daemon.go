package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"switchpoint/internal/admin/daemon"
	"switchpoint/internal/sweep"
)

func newDaemonCommand(a *cli) *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Sweep the configured partitions on their schedules, and serve tunings over HTTP",
		Long: `Sweep each partition that has a table in the configuration: on its schedule, and
at once when it is new or its library has changed. SIGHUP reloads the
configuration. Batch jobs outlast the daemon, which picks them up again.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		reloads := make(chan os.Signal, 1)
		signal.Notify(reloads, syscall.SIGHUP)
		defer signal.Stop(reloads)
		return daemon.Run(cmd.Context(), func() (sweep.Job, error) {
			err := a.load(cmd.Flags())
			job := a.job()
			job.Config = a.site
			return job, err
		}, a.log, reloads, once)
	})
	cmd.Flags().StringVar(&a.config.Listen, "listen", a.config.Listen, "address to serve on")
	cmd.Flags().Var(&a.config.LogFormat, "log-format", "text or json")
	cmd.Flags().BoolVar(&once, "once", false, "sweep each scheduled partition now and exit, serving nothing; for cron or scrontab")
	return cmd
}
