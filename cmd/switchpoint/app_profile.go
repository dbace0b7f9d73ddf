package main

import (
	"errors"
	"os"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"switchpoint/internal/app"
	"switchpoint/internal/serve"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

func newAppCommand(a *cli) *cobra.Command {
	return group("app", "Profile an application, tune for it, and predict how it scales",
		newAppProfileCommand(a), newAppShowCommand(a), newAppListCommand(a), newAppTuneCommand(a),
		newAppModelCommand(a), newAppLayoutCommand(a), newAppPredictCommand(a), newAppHybridCommand(a), newAppCheckCommand(a))
}

// profiling is what the commands that profile share.
type profiling struct {
	parameters []string
	timeout    config.Duration
}

func (p *profiling) flags(cmd *cobra.Command, usage string) {
	p.timeout = config.Duration(7 * 24 * time.Hour)
	cmd.Flags().StringArrayVar(&p.parameters, "param", nil, usage)
	cmd.Flags().Var(&p.timeout, "timeout", "time for one run")
}

func (p profiling) run(a *cli, name string, command []string) app.Run {
	return app.Run{
		Name: name, Partition: string(a.config.Partition), Command: command, Parameters: profile.Setting{},
		Mpicc: a.config.Mpicc, Home: a.home, Timeout: time.Duration(p.timeout), Stdout: a.stdout, Stderr: a.stderr,
	}
}

// profile makes a run and keeps its profile, if it left a whole one.
func (a *cli) profile(cmd *cobra.Command, run app.Run) (p profile.Profile, err error) {
	run.Request = serve.Request{Launcher: a.site.Mpirun, Env: a.env}
	if err := run.Request.ReadCommand(run.Command); err != nil {
		return p, err
	}
	if p, err = run.Profile(cmd.Context()); p.ID == "" {
		return p, err
	}
	return p, errors.Join(err, a.keep(cmd.Context(), a.home.PostProfile(p)))
}

func newAppProfileCommand(a *cli) *cobra.Command {
	var p profiling
	cmd := &cobra.Command{
		Use:   "profile --name NAME [flags] -- mpirun ARGS...",
		Short: "Run an unchanged program, and record where its time goes",
		Long: `Run a command with a profiler preloaded into its ranks, and store the profile.
The command's output and exit code are its own. With --json its output goes to stderr.`,
		Example: "  switchpoint app profile --name solver --param n=128 -- mpirun -n 8 ./solver 128",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) (err error) {
		run := p.run(a, string(a.appFlag), command)
		if run.Parameters, err = profile.ParseSetting(p.parameters...); err != nil {
			return usage.Mark(err)
		} else if run.Parameters.Value(profile.Ranks) > 0 {
			return usage.Mark(errors.New("every profile has its ranks already: leave that --param out"))
		}
		// The command has a process group of its own, which a terminal would stop for reading.
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			run.Stdin = os.Stdin
		}
		if a.json {
			run.Stdout = a.stderr
		}
		result, err := a.profile(cmd, run)
		if result.ID == "" {
			return err
		} else if a.json {
			return errors.Join(err, show(a, result, nil))
		}
		a.log.Infof("profile %s: %s s, %.0f%% in MPI; see 'switchpoint app show %s'", result.ID, units.Number(result.Seconds, 3), 100*result.InMPI()/result.Seconds, shellescape.Quote(result.Name))
		return err
	})
	a.toolFlags(cmd)
	a.jsonFlag(cmd)
	p.flags(cmd, "a parameter of this run, like n=128")
	cmd.Flags().Var(&a.appFlag, "name", "the application's name")
	cobra.CheckErr(cmd.MarkFlagRequired("name"))
	cmd.Flags().SetInterspersed(false)
	return cmd
}
