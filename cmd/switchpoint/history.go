package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve/publish"
	"switchpoint/store"
)

func newHistoryCommand(a *cli) *cobra.Command {
	var filter store.Filter
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List sweeps, newest first",
		Args:  cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		if a.config.Mpirun != "" && cmd.Flags().Changed("mpirun") {
			index, err := publish.IndexFor(a.published, cmp.Or(filter.Partition, string(a.config.Partition)), a.config.Mpirun)
			if err != nil {
				return err
			}
			filter.Library = index.Library.ID
		}
		sweeps, err := a.home.History(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if len(sweeps) == 0 && !a.json {
			a.log.Infof("no sweeps in %s: run 'switchpoint sweep'", a.home)
			return nil
		}
		return show(a, append([]store.Sweep{}, sweeps...), terminal.History)
	})
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&filter.Partition, "partition", "", "list only this partition's")
	cmd.Flags().StringVar(&a.config.Mpirun, "mpirun", "", "list only those of this launcher's library")
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, "list only so many")
	return cmd
}
