package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/app"
	"switchpoint/internal/place"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

func newAppPredictCommand(a *cli) *cobra.Command {
	var p placing
	var trace, record, at string
	var algorithms []string
	q := app.Question{Policy: place.Block}
	cmd := &cobra.Command{
		Use:   "predict [flags] [-- PROGRAM ARGS...]",
		Short: "Simulate a program on nodes that you cannot spare",
		Long: `Run a program that smpicc built, or replay a trace, in SimGrid. Computation is real,
and communication is simulated with the partition's fitted costs. {ranks} in the
arguments is replaced. The program's output goes to stderr.`,
		Example: `  switchpoint app predict --ranks 64,512 --topology torus:8x8x8x1 --placement mapped -- ./solver.smpi 400
  switchpoint app predict --app solver -- ./solver.smpi 400`,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) (err error) {
		if q.Command = command; cmd.Flags().Changed("ranks") {
			q.Ranks = a.config.Ranks
		}
		if (len(command) == 0) == (trace == "") || record != "" && len(q.Ranks) != 1 {
			return usage.Mark(errors.New("give either a program after --, or a --trace; and with --record, one count in --ranks"))
		}
		if err := a.inform(cmd, &q, trace, at); err != nil {
			return err
		}
		if a.config.Topology == "" {
			a.config.Topology = place.OneSwitch(slices.Max(q.Ranks), cmp.Or(p.source.Cores, q.PPN))
		}
		if q.Placer, q.Simulation, err = p.placer(a, cmd); err != nil {
			return err
		}
		for _, text := range algorithms {
			algorithm, err := collectives.ParseAlgorithm(text)
			if q.Simulation.Algorithms = append(q.Simulation.Algorithms, algorithm); err != nil {
				return usage.Mark(err)
			}
		}
		q.Topology, q.Record, q.Log = a.config.Topology, record, a.log
		forecast, err := q.Answer(cmd.Context())
		if len(forecast.Runs) == 0 {
			return err
		}
		return errors.Join(err, show(a, forecast, terminal.Forecast))
	})
	p.flags(a, cmd)
	p.limitFlags(cmd)
	flags := cmd.Flags()
	flags.Var(&a.config.Ranks, "ranks", "rank counts to simulate (default: the trace's, or those up to the model's wall)")
	flags.IntVar(&p.source.Cores, "ppn", 0, "the same as --cores-per-node (default without a topology: 1, or the application's)")
	flags.Var(&q.Policy, "placement", "block, cyclic or mapped")
	flags.StringSliceVar(&algorithms, "algorithm", nil, "algorithms to force, like allreduce:ring")
	flags.StringVar(&trace, "trace", "", "replay this trace instead of running a program")
	flags.StringVar(&record, "record", "", "write the run's trace here")
	flags.Var(&a.appFlag, "app", "check this application's model and its wall")
	flags.StringVar(&at, "at", "", "the model's problem that the arguments stand for, like n=400 (default: the largest run's)")
	flags.SetInterspersed(false)
	return cmd
}

// inform gives a question its trace and its model, if it is to have them.
func (a *cli) inform(cmd *cobra.Command, q *app.Question, trace, at string) error {
	if trace != "" {
		read, err := simgrid.ReadTrace(trace)
		if q.Trace = &read; err != nil {
			return err
		}
	}
	if a.appFlag != "" {
		setting, errSetting := profile.ParseSetting(strings.Fields(at)...)
		m, errModel := a.model(cmd, string(a.appFlag))
		if err := cmp.Or(usage.Mark(errSetting), errModel); err != nil {
			return err
		}
		q.Model, q.At = m, setting
	}
	return usage.Mark(q.Complete())
}
