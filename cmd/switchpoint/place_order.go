package main

import (
	"time"

	"github.com/spf13/cobra"

	"switchpoint/internal/place"
	"switchpoint/internal/report/terminal"
)

func newPlaceOrderCommand(a *cli) *cobra.Command {
	var p placing
	var file string
	var compute time.Duration
	var simulate bool
	policy := place.Block
	cmd := &cobra.Command{
		Use:   "order",
		Short: "Group a phase's messages into rounds that share no link",
		Long: `Advise on the order of one phase's messages. A rank posts its part of a round,
does the round's share of the computation, waits, and goes through a barrier.`,
		Example: "  switchpoint place order --traffic transpose.csv --topology torus:4x4x1 --compute 2ms",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		placer, simulation, err := p.placer(a, cmd)
		if err != nil {
			return err
		}
		traffic, err := a.traffic(file, "", 0)
		if err == nil {
			simulation.Slots, err = placer.Place(policy, traffic)
		}
		if err != nil {
			return err
		}
		order, err := placer.Order(traffic, simulation.Slots, 1e6*compute.Seconds())
		if simulate && err == nil {
			err = order.Simulate(cmd.Context(), simulation, traffic)
		}
		if err != nil {
			return err
		}
		return show(a, order, terminal.Order)
	})
	p.flags(a, cmd)
	p.limitFlags(cmd)
	cmd.Flags().StringVar(&file, "traffic", "", "CSV of src,dst,bytes, with a row for each message")
	cmd.Flags().Var(&policy, "placement", "where the ranks are: block, cyclic or mapped")
	cmd.Flags().DurationVar(&compute, "compute", 0, "computation that overlaps the phase, like 2ms")
	cmd.Flags().BoolVar(&simulate, "simulate", false, "check the prediction in SimGrid")
	cobra.CheckErr(cmd.MarkFlagRequired("traffic"))
	return cmd
}
