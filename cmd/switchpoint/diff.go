package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"switchpoint/internal/fit/choose"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
)

func newDiffCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "List what two tunings do differently",
		Args:  cobra.ExactArgs(2),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, ids []string) error {
		return a.reading(cmd.Context(), func(publisher site.Publisher) error {
			first, errFirst := publisher.Tuning(cmd.Context(), ids[0])
			second, errSecond := publisher.Tuning(cmd.Context(), ids[1])
			if err := cmp.Or(errFirst, errSecond); err != nil {
				return err
			}
			return show(a, choose.Differences(first, second, a.safety()), func(all []choose.Difference) string {
				return terminal.Differences(ids[0], ids[1], all)
			})
		})
	})
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Safety, "safety", "reproducible, strict or fast")
	return cmd
}
