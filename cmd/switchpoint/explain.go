package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

func newExplainCommand(a *cli) *cobra.Command {
	var sizeList, importID string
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
		if sizeList == "" && op.HasSize() {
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
		if f, err := request.OwnForecast(); err == nil && f.Doubt != nil {
			a.log.Warnf("this job gets none of it: %v", f.Doubt)
		}
		explanations, err := a.explain(cmd.Context(), request, importID, op, sizes)
		if err != nil {
			return err
		}
		return show(a, explanations, terminal.Explanations)
	})
	a.selectors(cmd)
	a.perCallFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&sizeList, "size", "", "sizes in bytes per rank (per peer for alltoall)")
	cmd.Flags().StringVar(&importID, "import", "", "answer from this imported sweep")
	return cmd
}

// explain answers from the published tuning if there is one, or else from the
// partition's newest import that has the collective.
func (a *cli) explain(ctx context.Context, request serve.Request, importID string, op collectives.Op, sizes []int) ([]choose.Explanation, error) {
	filter, unanswered := store.Filter{ID: importID}, usage.Mark(fmt.Errorf("there is no import %q with times of %s: see 'switchpoint history'", importID, op))
	if importID == "" {
		explanations, err := request.Explain(op, sizes)
		if err == nil || request.Launcher != "" {
			return explanations, err
		}
		filter, unanswered = store.Filter{Partition: request.Partition}, fmt.Errorf("%w, or import times of %s", err, op)
	}
	if !a.home.OwnsHistory() {
		return nil, unanswered
	}
	history, err := a.home.OpenToRead(ctx)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	advice, found, err := imports.Newest(ctx, history, filter, op)
	if err != nil || !found {
		return nil, cmp.Or(err, unanswered)
	}
	return advice.Explain(op, sizes, request.Layout, request.Safety), nil
}
