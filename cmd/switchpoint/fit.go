package main

import (
	"github.com/spf13/cobra"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sweep/imports"
)

func newFitCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fit FILE",
		Short: "Fit communication models to an OSU, IMB or CSV file",
		Long: `Fit a piecewise Hockney model to each series of times in a file. A CSV from
export also has what LogP and LogGP need.`,
		Example: "  switchpoint fit osu_latency.out",
		Args:    cobra.ExactArgs(1),
	}
	cmd.RunE = a.action(func(_ *cobra.Command, args []string) error {
		fits, err := imports.FitFile(args[0])
		if err != nil {
			return err
		}
		return show(a, fits, terminal.Fits)
	})
	a.jsonFlag(cmd)
	return cmd
}
