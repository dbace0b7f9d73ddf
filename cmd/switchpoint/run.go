package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
)

func newRunCommand(a *cli) *cobra.Command {
	var require, mapped, verbose bool
	var p placing
	cmd := &cobra.Command{
		Use:   "run [flags] -- mpirun ARGS...",
		Short: "Apply the tuning that fits a command, and become that command",
		Long: `Take the library and the layout from an mpirun or srun command, apply the tuning
that fits them, and become the command. If none fits, or the layout cannot be
worked out, it runs with the default.`,
		Example: "  switchpoint run -- mpirun -n 8 ./solver input.dat",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		if err := request.ReadCommand(command); err != nil {
			return err
		}
		if refusal := a.refuseContainer(command); refusal != nil {
			if require {
				return refusal
			}
			a.log.Warnf("nothing applied: %v", refusal)
			return become(command, jobenv.Disabled(a.env))
		}
		settings, command, err := a.settings(&request, command, require)
		if err != nil {
			return err
		}
		if verbose {
			a.tellLayout(request, settings)
		}
		if verbose && settings.PerCall {
			settings.Env = environ.Set(settings.Env, chooser.ReportVariable, "1")
		}
		if mapped && !jobenv.IsDisabled(a.env) {
			placed, err := a.place(cmd, p.source, request, command)
			if err == nil {
				return become(placed.Command, placed.Environment(settings.Env))
			} else if require || usage.Is(err) {
				return err
			}
			a.log.Warnf("the ranks are not placed: %v", err)
		}
		return become(command, settings.Env)
	})
	a.fetchFlags(cmd)
	a.perCallFlag(cmd)
	cmd.Flags().BoolVar(&a.containerFlag, "container", false, "apply the tuning even though the command runs a container")
	cmd.Flags().BoolVar(&require, "require", false, "fail without running the command if no tuning fits")
	cmd.Flags().BoolVar(&mapped, "place", false, "map the ranks by the traffic in --app's profile")
	cmd.Flags().BoolVar(&verbose, "verbose", false, "say which layout the command has, which tuning it gets, and how its calls ran")
	p.topologyFlags(a, cmd)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// tellLayout has nothing to add to the line that says why a library or a layout is unknown.
func (a *cli) tellLayout(request serve.Request, settings serve.Settings) {
	if f, err := request.OwnForecast(); err == nil && f.Doubt == nil {
		a.log.Infof("layout: %s; tuning: %s", f, cmp.Or(settings.Tuning, "none"))
	}
}

func (a *cli) place(cmd *cobra.Command, source place.Source, request serve.Request, command []string) (placed place.Placed, err error) {
	if request.App == "" {
		return placed, usage.Mark(errors.New("--place needs the --app whose profile has the traffic"))
	}
	source.Topology, source.Env, a.config.Mpirun = a.config.Topology, a.env, cmp.Or(request.Launcher, a.config.Mpirun)
	_, results, err := a.swept("")
	if err != nil {
		return placed, err
	}
	placed, err = place.Launch{
		Request: request, Command: command, Source: source, Costs: p2p.Of(results, a.safety()), Home: a.home,
		Folder: filepath.Join(a.home.Cache(), "placements"),
	}.Place(cmd.Context())
	if err == nil {
		a.log.Infof("ranks placed by %s; estimated gain in communication over block placement: %.2fx", placed.File, placed.GainOverBlock)
	}
	return placed, err
}

func (a *cli) refuseContainer(command []string) error {
	if word := cluster.Container(command); word != "" && !a.containerFlag {
		return fmt.Errorf("%s starts a container, which may have another MPI and not see the tuning's files; "+
			"if it has the same and sees them, give --container", word)
	}
	return nil
}

func become(command, env []string) error {
	path, err := exec.LookPath(command[0])
	if err == nil {
		err = syscall.Exec(path, command, env)
	}
	return fmt.Errorf("cannot run %s: %w", command[0], err)
}
