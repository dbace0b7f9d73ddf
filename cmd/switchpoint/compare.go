package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sweep/compare"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// comparing is what the flags of compare say.
type comparing struct {
	compare.Job
	program          compare.Program
	budget, timeout  config.Duration
	precision        config.Fraction
	metric           string
	failOnRegression bool
}

func newCompareCommand(a *cli) *cobra.Command {
	c := comparing{budget: config.Duration(5 * time.Minute), precision: 0.02}
	cmd := &cobra.Command{
		Use:   "compare [flags] [-- COMMAND...]",
		Short: "Measure tuned against default, on the collectives or on your own program",
		Long: `Run the default and the tuning in pairs, in random order, until the interval of
the speed-up is tight or the budget ends. The result is stored for 'report'.`,
		Example: `  switchpoint compare --budget 1m
  switchpoint compare -- mpirun -n 8 ./solver
  switchpoint compare --metric 'Loop time of (\S+)' --reset 'rm -f restart' -- mpirun -n 8 lmp -in in.lj`,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) error {
		if err := c.complete(a, cmd, command); err != nil {
			return err
		}
		if queued, err := batch.MustSubmit(cmd.Context(), a.config, a.env, a.namesPartition(cmd.Flags())); err != nil {
			return err
		} else if queued {
			return c.allocate(cmd.Context(), a)
		}
		progress := newProgress(a)
		c.Progress = progress.update
		result, err := c.run(cmd)
		if progress.close(); err != nil {
			return err
		}
		return errors.Join(show(a, result, terminal.Comparison), a.keep(cmd.Context(), a.home.PostComparison(result)), c.verdict(result))
	})
	a.selectors(cmd)
	a.perCallFlag(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&c.Baseline, "baseline", tuning.Default, "what to compare with: default, current, or a tuning's id")
	flags.StringVar(&c.Tuned, "tuning", compare.Current, "what to compare: current, default, or a tuning's id")
	flags.Var(&a.appFlag, "app", "compare this application's own tuning; a current baseline is then the general one")
	flags.Var(&a.onlyFlag, "only", "compare only the protocols, or only one collective's rules")
	flags.StringVar(&c.Name, "name", "", "name in reports (default: the program's)")
	flags.Var(&c.budget, "budget", "time for the whole comparison")
	flags.Var(&c.precision, "precision", "stop when the interval reaches no further than this to either side")
	flags.BoolVar(&c.failOnRegression, "fail-on-regression", false, "exit with 1 if the tuned side is clearly slower")
	flags.Var(&a.config.Hostfile, "hostfile", "hosts for the collectives (default: the job's, or this machine)")
	flags.Var(&a.config.Collectives, "collectives", "collectives to compare (default: the tuning's)")
	flags.Var(&a.config.Sizes, "sizes", "range of sizes (default: the tuning's)")
	flags.Lookup("collectives").DefValue, flags.Lookup("sizes").DefValue = "", ""
	programFlags(cmd, &c.program, &c.metric)
	flags.Var(&c.timeout, "timeout", "time for one run (default: the budget)")
	flags.IntVar(&c.program.WarmUps, "warmup", 1, "pairs of runs that are not counted")
	flags.BoolVar(&a.containerFlag, "container", false, "apply the tuning even though the command runs a container")
	return cmd
}

// programFlags adds those that say how to run a program and read its speed.
func programFlags(cmd *cobra.Command, program *compare.Program, metric *string) {
	cmd.Flags().StringVar(metric, "metric", "", "regular expression whose group picks the figure from the output (default: wall time)")
	cmd.Flags().BoolVar(&program.HigherIsBetter, "higher-is-better", false, "the metric is a rate")
	cmd.Flags().StringVar(&program.Reset, "reset", "", "shell command to run, untimed, before each run")
}

func (c *comparing) complete(a *cli, cmd *cobra.Command, command []string) (err error) {
	c.Job.Job, c.Budget, c.Precision = a.job(), time.Duration(c.budget), float64(c.precision)
	c.program.Command, c.program.Timeout = command, time.Duration(cmp.Or(c.timeout, c.budget))
	unfit, reason := []string{"hostfile", "collectives", "sizes"}, "is for the collectives, not for a command"
	if len(command) == 0 {
		unfit, reason = []string{"metric", "higher-is-better", "reset", "timeout", "warmup", "container"}, "needs a command: add -- mpirun ..."
	}
	switch i := slices.IndexFunc(unfit, cmd.Flags().Changed); {
	case i >= 0:
		return usage.Mark(fmt.Errorf("--%s %s", unfit[i], reason))
	case c.program.WarmUps < 0:
		return usage.Mark(errors.New("--warmup must be 0 or more"))
	case c.program.HigherIsBetter && c.metric == "":
		return usage.Mark(errors.New("--higher-is-better needs --metric"))
	case c.metric != "":
		if c.program.Metric, err = compare.ParseMetric(c.metric); err != nil {
			return err
		}
	}
	if c.Request, err = a.request(cmd); err != nil || len(command) == 0 {
		return err
	}
	if err := c.Request.ReadCommand(command); err != nil {
		return err
	}
	return usage.Mark(a.refuseContainer(command))
}

func (c comparing) run(cmd *cobra.Command) (tuning.Comparison, error) {
	if len(c.program.Command) > 0 {
		return c.Program(cmd.Context(), c.program)
	}
	var scope tuning.Scope
	if cmd.Flags().Changed("collectives") {
		scope.Collectives = c.Config.Collectives
	}
	if cmd.Flags().Changed("sizes") {
		scope.MinBytes, scope.MaxBytes = c.Config.Sizes.Min, c.Config.Sizes.Max
	}
	return c.Collectives(cmd.Context(), scope)
}

func (c comparing) allocate(ctx context.Context, a *cli) error {
	c.Request.InJob = true
	measured, err := c.Measured()
	if err != nil {
		return err
	}
	return a.allocate(ctx, measured.Layout, c.Budget)
}

func (c comparing) verdict(result tuning.Comparison) error {
	switch {
	case result.Outcome == tuning.Failed:
		return errors.New("a run failed, so nothing was compared")
	case result.Outcome == tuning.Slower && c.failOnRegression:
		return errors.New("the tuned side is clearly slower")
	}
	return nil
}
