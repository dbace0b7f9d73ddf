package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"switchpoint/internal/admin/daemon"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
)

func newStatusCommand(a *cli) *cobra.Command {
	var partition config.Name
	var textfile string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say for each partition and library whether its tuning is current, stale or missing",
		Long:  "Say how each partition and library stands. The exit code is 0 only if all are current.",
		Args:  cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		return a.reading(cmd.Context(), func(publisher site.Publisher) error {
			statuses, err := publisher.Statuses(cmd.Context(), a.site, partition)
			if err == nil && textfile != "" {
				err = daemon.WriteTextfile(textfile, statuses)
			}
			if err != nil {
				return err
			}
			if slices.ContainsFunc(statuses, func(s site.Status) bool { return s.State != site.Current }) {
				err = errors.New("not everything has a current tuning: see 'switchpoint history', or run 'switchpoint sweep'")
			}
			return cmp.Or(show(a, statuses, terminal.Statuses), err)
		})
	})
	a.jsonFlag(cmd)
	cmd.Flags().Var(&partition, "partition", "look only at this partition")
	cmd.Flags().StringVar(&textfile, "textfile", "", "also write Prometheus metrics to this file")
	return cmd
}
