package main

import (
	"errors"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/config"
	"switchpoint/internal/report"
	"switchpoint/internal/units"
	"switchpoint/internal/usage"
)

func newExplainCommand(a *app) *cobra.Command {
	var sizeList string
	cmd := &cobra.Command{
		Use:     "explain COLLECTIVE --size BYTES[,BYTES...]",
		Short:   "Say which algorithm a call gets, and on what evidence",
		Example: "  switchpoint explain allreduce --size 8,64KiB,1MiB --ranks 16",
		Args:    cobra.ExactArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		op, err := collectives.ParseOp(args[0])
		if err != nil {
			return usage.Mark(err)
		}
		sizes := []int{0}
		if sizeList == "" && op != collectives.Barrier {
			return usage.Mark(errors.New("say which sizes, in bytes per rank: --size 8,64KiB"))
		} else if sizeList != "" {
			if sizes, err = config.ParseList(sizeList, units.ParseBytes); err != nil {
				return usage.Mark(err)
			}
		}
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		explanations, err := request.Explain(op, sizes)
		if err != nil {
			return err
		}
		return show(a, explanations, report.Explanations)
	})
	a.selectors(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&sizeList, "size", "", "sizes in bytes per rank (per peer for alltoall)")
	return cmd
}
