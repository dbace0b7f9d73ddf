package main

import (
	"errors"
	"io"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/prolog"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

func newEnvCommand(a *cli) *cobra.Command {
	var name string
	var require, unset bool
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the settings of the current tuning, for a shell to evaluate",
		Long: `Print the variables of the tuning that fits the partition, library and layout.
If none fits, nothing is set and programs run with the default. Your own MPI
settings are never overridden.`,
		Example: `  eval "$(switchpoint env)"
  eval "$(switchpoint env --ranks 64 --ppn 32 --safety fast --require)"
  eval "$(switchpoint env --unset)"`,
		Args: cobra.NoArgs,
	}
	var format jobenv.Format
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if a.json = a.json || name == "json"; !a.json {
			format, err = jobenv.ParseFormat(name)
		}
		if require {
			a.failure = format.Failure
		}
		return usage.Mark(err)
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		settings := request.Untuned(nil)
		switch {
		case unset:
		case format.Name == jobenv.Prolog.Name:
			settings.Change = prolog.Change(cmd.Context(), request, filepath.Join(config.Cache(a.getenv), "steps"))
			request.NoteTask()
		default:
			settings, _, err = a.settings(&request, nil, require)
		}
		if err != nil {
			return err
		} else if a.json {
			return show(a, settings, nil)
		}
		text, err := format.Write(settings.Change)
		if err == nil {
			_, err = io.WriteString(a.stdout, text)
		}
		return err
	})
	a.fetchFlags(cmd)
	a.perCallFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&name, "format", "sh", "sh, csh, fish, json, modulefile, or prolog for Slurm's task prolog")
	cmd.Flags().BoolVar(&require, "require", false, "fail, and make the eval fail, if no tuning fits")
	cmd.Flags().BoolVar(&unset, "unset", false, "only take out the tuning that was applied")
	cmd.MarkFlagsMutuallyExclusive("require", "unset")
	return cmd
}

// settings fetches a tuning, and an application's threads, for which any command, and
// the request with it, may have to change. Unless one is required, the lack of it is
// only a note: no fault of ours may stop a job.
func (a *cli) settings(request *serve.Request, command []string, required bool) (serve.Settings, []string, error) {
	// Collecting garbage while a large index is read would only add to the job's wait.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	command, race, threads := a.threaded(*request, command)
	if threads != nil && command != nil {
		if err := request.ReadCommand(command); err != nil {
			return serve.Settings{}, nil, err
		}
	}
	settings, err := request.Settings()
	request.Note(settings)
	switch {
	case threads != nil && errors.Is(err, publish.ErrDamaged) && !required:
		a.log.Warnf("only the threads are applied: %v", err)
		err = nil
	case threads != nil && !errors.Is(err, publish.ErrDamaged):
		err = nil
	case err != nil && !required:
		a.log.Warnf("nothing applied: %v", err)
		err = nil
	case err == nil && request.App != settings.App:
		a.log.Warnf("%s has no tuning of its own that fits, so it gets the general one: see 'switchpoint app tune'", request.App)
	case err == nil && request.PerCall && !settings.PerCall && settings.App == "":
		a.log.Warn("no per-call tuning fits as well, so this job gets the files: see 'switchpoint sweep --per-call'")
	}
	for _, note := range settings.Notes {
		a.log.Info(note)
	}
	for _, conflict := range settings.Dropped {
		a.log.Warn(conflict)
	}
	return request.Adding(settings, race, threads), command, err
}
