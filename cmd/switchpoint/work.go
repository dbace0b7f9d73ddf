package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"switchpoint/internal/admin/doctor"
	"switchpoint/internal/sweep/batch"
)

// newNodeCommands returns what other commands run on compute nodes. They are no
// part of the interface, and read no configuration.
func newNodeCommands(a *cli) []*cobra.Command {
	return []*cobra.Command{{
		Use: "work SPOOL", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.started = true
			return batch.Work(cmd.Context(), args[0], a.env, a.log)
		},
	}, {
		Use: "look", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return json.NewEncoder(a.stdout).Encode(doctor.Look(a.env)) },
	}}
}
