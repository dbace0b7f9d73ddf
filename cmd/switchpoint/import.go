package main

import (
	"github.com/spf13/cobra"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sweep/imports"
)

func newImportCommand(a *cli) *cobra.Command {
	var algorithm config.Name
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Make a sweep from OSU, IMB, ompi-collectives-tuning or CSV files",
		Long: `Read files and folders of measurements into the history, all or nothing, so that
explain can advise from them. No MPI is needed, and nothing is published.`,
		Example: `  switchpoint import output/ cluster.csv
  switchpoint import osu_allreduce.out --ranks 64 --ppn 32 --algorithm ring`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, paths []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		history, err := a.home.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer history.Close()
		reader := formats.Reader{Ranks: request.Layout.Ranks, PPN: request.Layout.PPN, Algorithm: string(algorithm)}
		summary, err := imports.Import(cmd.Context(), history, request.Partition, paths, reader)
		if err != nil {
			return err
		}
		return show(a, summary, terminal.Import)
	})
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.Var(&a.config.Partition, "partition", "set of like nodes that the times are from")
	flags.Var(&a.config.Ranks, "ranks", "number of ranks, for tables that do not say")
	flags.Var(&a.config.PPN, "ppn", "ranks per node, for tables that do not say (default 1)")
	flags.Var(&algorithm, "algorithm", "algorithm that was forced, for tables that do not say (default: none)")
	return cmd
}
