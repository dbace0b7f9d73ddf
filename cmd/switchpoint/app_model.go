package main

import (
	"errors"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"switchpoint/internal/app"
	"switchpoint/internal/app/scaling"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// model fits an application's runs, on the machine that was swept for their library.
func (a *cli) model(cmd *cobra.Command, name string) (*scaling.Model, error) {
	const mostRuns = 2000
	profiles, err := a.profiles(cmd, name, store.Filter{Limit: mostRuns})
	if err != nil {
		return nil, err
	}
	a.config.Partition = config.Name(profiles[0].Partition)
	_, results, errSwept := a.swept(profiles[0].Library)
	machine := scaling.Machine{Results: results, Safety: a.safety()}
	errSurvey := a.reading(cmd.Context(), func(publisher site.Publisher) error {
		survey, err := publisher.History.Survey(cmd.Context(), profiles[0].Partition)
		if survey != nil {
			machine.Caches = survey.Caches
		}
		return err
	})
	if err := errors.Join(errSwept, errSurvey); err != nil {
		return nil, err
	}
	return scaling.New(profiles, machine)
}

func newAppModelCommand(a *cli) *cobra.Command {
	var p profiling
	var targets []string
	var repeats, ppn int
	cmd := &cobra.Command{
		Use:   "model NAME [flags] [-- COMMAND...]",
		Short: "Fit how an application scales, and predict larger runs",
		Long: `Fit a model to an application's profiles. With a command, first profile it on every
combination of --ranks and --param, with {ranks} and {NAME} in it replaced.`,
		Example: `  switchpoint app model solver --ranks 2,4,8 --param n=16,24,32,48 -- mpirun -n {ranks} ./solver {n}
  switchpoint app model solver --at ranks=512,n=400`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		var settings []profile.Setting
		for _, text := range targets {
			at, err := profile.ParseSetting(text)
			if settings = append(settings, at); err != nil {
				return usage.Mark(err)
			}
		}
		if cmd.Flags().Changed("ranks") {
			p.parameters = append(p.parameters, profile.Ranks+"="+a.config.Ranks.String())
		}
		if (len(args) > 1) != (len(p.parameters) > 0) || repeats < 1 || ppn < 0 {
			return usage.Mark(errors.New("to make runs, give --ranks or --param, a --repeat of 1 or more, and a command after --; to predict one, give --at"))
		} else if len(args) > 1 {
			if err := a.profileGrid(cmd, p, p.run(a, args[0], args[1:]), repeats); err != nil {
				return err
			}
		}
		m, err := a.model(cmd, args[0])
		if err != nil {
			return err
		}
		if len(settings) == 0 {
			settings = m.Outlook()
		}
		result := terminal.Scaling{Model: m}
		for _, at := range settings {
			if at, err = m.Complete(at); err != nil {
				return usage.Mark(err)
			}
			prediction := m.Predict(at, ppn)
			prediction.Unsettled = m.Settle(prediction, ppn)
			result.Predictions = append(result.Predictions, prediction)
		}
		result.Wall = m.Wall(result.Predictions[0].At, ppn)
		return show(a, result, terminal.Scaling.String)
	})
	a.toolFlags(cmd)
	a.jsonFlag(cmd)
	p.flags(cmd, "values of a parameter to run, like n=16,32,64")
	cmd.Flags().Var(&a.config.Ranks, "ranks", "rank counts to run")
	cmd.Flags().IntVar(&repeats, "repeat", 3, "runs of each combination")
	cmd.Flags().StringArrayVar(&targets, "at", nil, "a run to predict, like ranks=512,n=400; the first also gives the wall's problem size")
	cmd.Flags().IntVar(&ppn, "ppn", 0, "ranks per node to predict for (default: the largest run's)")
	cmd.Flags().Var(&a.config.Safety, "safety", "level of the tuning whose effect is predicted")
	return cmd
}

func (a *cli) profileGrid(cmd *cobra.Command, p profiling, first app.Run, repeats int) error {
	if err := new(config.Name).Set(first.Name); err != nil {
		return usage.Mark(err)
	}
	var axes [][]profile.Parameter
	for _, text := range p.parameters {
		axis, err := profile.ParseValues(text)
		if axes = append(axes, axis); err != nil {
			return usage.Mark(err)
		}
	}
	runs, err := first.Grid(axes, repeats)
	for i, run := range runs {
		a.log.Infof("run %d of %d: %s", i+1, len(runs), shellescape.QuoteCommand(run.Command))
		var output proc.Tail
		run.Stdout, run.Stderr = &output, &output
		if _, err := a.profile(cmd, run); err != nil {
			// The exit code is that of a failed model, not the program's own.
			return errors.New(err.Error() + proc.Quote(output.LastLines()))
		}
	}
	return err
}
