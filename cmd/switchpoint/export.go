package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func newExportCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export [ID]",
		Short:   "Print a sweep's measurements as the CSV that import and fit read",
		Long:    "Print the measurements of a sweep, by default the partition's newest, as CSV.",
		Example: "  switchpoint export > sweep.csv",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		filter, missing := store.Filter{Partition: string(a.config.Partition), Limit: 1}, errors.New("there is no sweep to export: run 'switchpoint sweep'")
		if len(args) > 0 {
			filter, missing = store.Filter{ID: args[0], Limit: 1}, usage.Mark(fmt.Errorf("there is no sweep %q: see 'switchpoint history'", args[0]))
		}
		sweeps, err := a.home.History(cmd.Context(), filter)
		if err != nil || len(sweeps) == 0 {
			return cmp.Or(err, missing)
		}
		history, err := a.home.OpenToRead(cmd.Context())
		if err != nil {
			return err
		}
		defer history.Close()
		if a.json {
			rows := []tuning.Measurement{}
			err := imports.Export(cmd.Context(), history, sweeps[0], func(m tuning.Measurement) error { rows = append(rows, m); return nil })
			return cmp.Or(err, show(a, rows, nil))
		}
		rows, err := formats.NewCSVWriter(a.stdout)
		if err != nil {
			return err
		}
		return cmp.Or(imports.Export(cmd.Context(), history, sweeps[0], rows.Write), rows.Flush())
	})
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Partition, "partition", "set of like nodes")
	return cmd
}
