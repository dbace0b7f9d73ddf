package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/store"
)

func newPruneCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove what keep_samples_days and keep_tunings_days no longer keep, and shrink the history",
		Args:  cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		err := a.writing(cmd.Context(), func(publisher site.Publisher) error {
			pruned, err := publisher.Prune(cmd.Context(), a.site)
			if err != nil {
				return err
			}
			return show(a, pruned, terminal.Pruned)
		})
		if errors.Is(err, store.ErrFull) {
			return fmt.Errorf("pruning needs about 1 MiB of room to work in: %w", err)
		}
		return err
	})
	a.jsonFlag(cmd)
	return cmd
}

func newBackupCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the history to a new file, even during a sweep",
		Long:  "Copy the history to a new file. To restore it, put it into an empty home as\nhistory.db, and run 'switchpoint doctor --repair'.",
		Args:  cobra.ExactArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		return a.withHistory(cmd.Context(), a.home.OpenToRead, func(publisher site.Publisher) error {
			return publisher.Backup(cmd.Context(), args[0])
		})
	})
	return cmd
}
