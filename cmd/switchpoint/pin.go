package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/mpi"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/sys/usage"
)

// newPinCommands returns the commands that change what is served.
func newPinCommands(a *cli) []*cobra.Command {
	pin := &cobra.Command{Use: "pin ID", Short: "Serve a tuning, and keep sweeps from replacing it", Args: cobra.ExactArgs(1)}
	pin.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		return a.amend(cmd.Context(), func(publisher site.Publisher) (site.Serving, error) { return publisher.Pin(cmd.Context(), args[0]) })
	})
	a.jsonFlag(pin)
	return []*cobra.Command{
		pin,
		newAmendCommand(a, "unpin", "Let sweeps replace what is served again", site.Publisher.Unpin),
		newAmendCommand(a, "rollback", "Serve what was served before, and pin it", site.Publisher.RollBack),
		newAmendCommand(a, "promote", "Serve the tuning that is staged", site.Publisher.Promote),
	}
}

func newAmendCommand(a *cli, use, short string, change func(site.Publisher, context.Context, string, string) (site.Serving, error)) *cobra.Command {
	var library string
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		index, err := a.index(cmd, string(a.config.Partition), library)
		if err != nil {
			return err
		}
		return a.amend(cmd.Context(), func(publisher site.Publisher) (site.Serving, error) {
			return change(publisher, cmd.Context(), index.Partition, index.Library.ID)
		})
	})
	a.libraryFlags(cmd, &library)
	a.jsonFlag(cmd)
	return cmd
}

func (a *cli) amend(ctx context.Context, change func(site.Publisher) (site.Serving, error)) error {
	return a.writing(ctx, func(publisher site.Publisher) error {
		serving, err := change(publisher)
		if err != nil {
			return err
		}
		return show(a, serving, terminal.Serving)
	})
}

// libraryFlags adds the flags that index reads.
func (a *cli) libraryFlags(cmd *cobra.Command, library *string) {
	a.partitionFlag(cmd)
	cmd.Flags().StringVar(library, "library", "", "name or fingerprint of the library (default: the partition's only one)")
	cmd.Flags().StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the library, instead of --library")
	cmd.MarkFlagsMutuallyExclusive("library", "mpirun")
}

// index returns what is published for the library that the flags name.
func (a *cli) index(cmd *cobra.Command, partition, library string) (mpi.Index, error) {
	if cmd.Flags().Changed("mpirun") {
		return publish.IndexFor(a.published, partition, a.config.Mpirun)
	}
	index, err := publish.IndexNamed(a.published, partition, library)
	if errors.As(err, &publish.AmbiguousError{}) {
		err = usage.Mark(fmt.Errorf("%w with --library", err))
	}
	return index, err
}
