package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"switchpoint/internal/app/hybrid"
	"switchpoint/internal/cluster"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/compare"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

func newAppHybridCommand(a *cli) *cobra.Command {
	var race hybrid.Race
	var metric string
	budget, precision := config.Duration(10*time.Minute), config.Fraction(0.02)
	cmd := &cobra.Command{
		Use:   "hybrid [flags] -- mpirun ARGS...",
		Short: "Race ranks against threads, and OpenMP's settings",
		Long: `Run a command with each split of its nodes' cores, then with other places, binding,
wait and memory policies. If the best beats the command as given in fresh pairs of
runs, 'env --app' and 'run --app' serve it.`,
		Example: "  switchpoint app hybrid --name solver -- mpirun -n 8 ./solver",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) (err error) {
		if race.CoresPerNode < 0 || race.CoresPerNode > cluster.MaxRanks || race.Program.HigherIsBetter && metric == "" {
			return usage.Mark(errors.New("give a positive --cores-per-node, and --higher-is-better only with --metric"))
		} else if metric != "" {
			race.Program.Metric, err = compare.ParseMetric(metric)
		}
		if err == nil {
			race.Request, err = a.request(cmd)
		}
		if err == nil {
			err = race.Request.ReadCommand(command)
		}
		if err != nil {
			return err
		}
		race.Program.Command, race.Program.Timeout = command, time.Duration(budget)
		race.Budget, race.Precision, race.Log = time.Duration(budget), float64(precision), a.log
		race.Request.App = cmp.Or(race.Request.App, race.Program.Name())
		result, err := race.Run(cmd.Context())
		if err != nil {
			return err
		}
		return errors.Join(show(a, result, terminal.Hybrid), site.WithRemedy(jsonfile.Write(a.home.Hybrid(result.Name, result.Partition), result)))
	})
	a.partitionFlag(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.Var(&a.appFlag, "name", "the application's name (default: the program's)")
	flags.Var(&a.config.Safety, "safety", "level of the tuning to run under")
	flags.IntVar(&race.CoresPerNode, "cores-per-node", 0, "cores to fill on each node (default: this node's)")
	flags.Var(&budget, "budget", "time for the whole race")
	flags.Var(&precision, "precision", "stop when the interval reaches no further than this to either side")
	programFlags(cmd, &race.Program, &metric)
	flags.SetInterspersed(false)
	return cmd
}

// threaded returns what an application's hybrid race adds to its settings, and the
// command to run. Without a winner that fits, it changes nothing.
func (a *cli) threaded(request serve.Request, command []string) (served []string, id string, variables []tuning.Variable) {
	if request.App == "" || jobenv.IsDisabled(a.env) {
		return command, "", nil
	}
	result, err := hybrid.Load(a.home.Hybrid(request.App, request.Partition))
	if err == nil && (result == nil || result.Winner == nil) {
		return command, "", nil
	} else if err == nil {
		served, variables, err = result.Serve(request, command)
	}
	if err != nil {
		a.log.Warnf("the winner of 'app hybrid' is not applied, because %v", err)
		return command, "", nil
	}
	if command == nil {
		a.log.Infof("%s is to run as %s: put $%s between the launcher and the program", request.App, result.Winner, hybrid.LaunchVariable)
	} else {
		a.log.Infof("%s runs as %s", request.App, result.Winner)
	}
	return served, result.ID, variables
}
