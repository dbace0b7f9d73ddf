package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/control"
	"switchpoint/internal/mpi"
	"switchpoint/internal/publish"
	"switchpoint/internal/report"
	"switchpoint/internal/usage"
)

// newPinCommands returns the commands that change what is served.
func newPinCommands(a *app) []*cobra.Command {
	pin := &cobra.Command{Use: "pin ID", Short: "Serve a tuning, and keep sweeps from replacing it", Args: cobra.ExactArgs(1)}
	pin.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		return a.amend(cmd.Context(), func(desk control.Desk) (control.Serving, error) { return desk.Pin(cmd.Context(), args[0]) })
	})
	a.jsonFlag(pin)
	return []*cobra.Command{
		pin,
		newAmendCommand(a, "unpin", "Let sweeps replace what is served again", control.Desk.Unpin),
		newAmendCommand(a, "rollback", "Serve what was served before, and pin it", control.Desk.RollBack),
		newAmendCommand(a, "promote", "Serve the tuning that is staged", control.Desk.Promote),
	}
}

func newAmendCommand(a *app, use, short string, change func(control.Desk, context.Context, string, string) (control.Serving, error)) *cobra.Command {
	var library string
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		index, err := a.index(cmd, library)
		if err != nil {
			return err
		}
		return a.amend(cmd.Context(), func(desk control.Desk) (control.Serving, error) {
			return change(desk, cmd.Context(), index.Partition, index.Library.ID)
		})
	})
	a.libraryFlags(cmd, &library)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) amend(ctx context.Context, change func(control.Desk) (control.Serving, error)) error {
	return a.writing(ctx, func(desk control.Desk) error {
		serving, err := change(desk)
		if err != nil {
			return err
		}
		return show(a, serving, report.Serving)
	})
}

// libraryFlags adds the flags that index reads.
func (a *app) libraryFlags(cmd *cobra.Command, library *string) {
	a.partitionFlag(cmd)
	cmd.Flags().StringVar(library, "library", "", "name or fingerprint of the library (default: the partition's only one)")
	cmd.Flags().StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the library, instead of --library")
	cmd.MarkFlagsMutuallyExclusive("library", "mpirun")
}

// index returns what is published for the library that the flags name.
func (a *app) index(cmd *cobra.Command, library string) (mpi.Index, error) {
	if cmd.Flags().Changed("mpirun") {
		return publish.IndexFor(a.published, string(a.config.Partition), a.config.Mpirun)
	}
	index, err := publish.IndexNamed(a.published, string(a.config.Partition), library)
	if errors.As(err, &publish.AmbiguousError{}) {
		err = usage.Mark(fmt.Errorf("%w with --library", err))
	}
	return index, err
}
