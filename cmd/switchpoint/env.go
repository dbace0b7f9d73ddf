package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"switchpoint/internal/apply"
	"switchpoint/internal/fetch"
	"switchpoint/internal/usage"
)

type envResult struct {
	fetch.Settings
	apply.Change
}

func newEnvCommand(a *app) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the settings of the current tuning, for a shell to evaluate",
		Long: `Print the variables of the tuning that fits the partition, library and layout.
If none fits, nothing is set and programs run with the default. Your own MPI
settings are never overridden.`,
		Example: `  eval "$(switchpoint env)"
  eval "$(switchpoint env --ranks 64 --ppn 32 --safety fast --require)"`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		if format != "sh" && format != "json" {
			return usage.Mark(fmt.Errorf("unknown format %q: choose sh or json", format))
		}
		a.json = a.json || format == "json"
		required := a.failEval
		a.failEval = required && !a.json
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		settings, err := a.settings(request, required)
		if err != nil {
			return err
		}
		return show(a, envResult{settings, apply.Diff(a.env, settings.Env)}, envResult.Sh)
	})
	a.selectors(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&format, "format", "sh", "sh or json")
	cmd.Flags().BoolVar(&a.failEval, "require", false, "fail, and make the eval fail, if no tuning fits")
	return cmd
}

// settings fetches a tuning. Unless one is required, the lack of it is only a
// note: no fault of ours may stop a job.
func (a *app) settings(request fetch.Request, required bool) (fetch.Settings, error) {
	settings, err := request.Settings()
	if err != nil && !required {
		a.log.Warnf("nothing applied: %v", err)
		return settings, nil
	}
	for _, conflict := range settings.Dropped {
		a.log.Warn(conflict)
	}
	return settings, err
}
