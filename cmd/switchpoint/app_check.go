package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"switchpoint/internal/app/hybrid"
	"switchpoint/internal/app/races"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

func newAppCheckCommand(a *cli) *cobra.Command {
	check, timeout := races.Check{Stdout: a.stderr, Stderr: a.stderr}, config.Duration(24*time.Hour)
	cmd := &cobra.Command{
		Use:   "check [flags] -- COMMAND...",
		Short: "List the data races of an OpenMP program that was built for Archer",
		Long: `Run a program that was built with 'clang -g -fopenmp -fsanitize=thread', alone or
under a launcher, and list its distinct races. Its output goes to stderr.
The exit code is 0 only for a run that was watched to its end and had none.`,
		Example: "  switchpoint app check -- mpirun -n 2 ./solver.tsan small.dat",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) error {
		if check.Threads < 2 || check.Repeats < 1 {
			return usage.Mark(errors.New("give 2 --threads or more, and a --repeat of 1 or more"))
		}
		request := serve.Request{Env: a.env}
		if err := request.ReadCommand(command); err != nil {
			return err
		}
		launcher, _, err := hybrid.Read(cmd.Context(), request, command)
		if err := cmp.Or(err, a.home.Create()); err != nil {
			return err
		}
		if check.Folder, err = os.MkdirTemp(a.home.Work(), "check-"); err != nil {
			return site.WithRemedy(err)
		}
		defer os.RemoveAll(check.Folder)
		check.Command, check.Program, check.Env, check.Timeout = command, launcher.Program(command), a.env, time.Duration(timeout)
		result, err := check.Run(cmd.Context())
		if len(result.Races) > 0 {
			err = errors.Join(fmt.Errorf("found %s", english.Plural(len(result.Races), "race", "")), err)
		} else if err != nil {
			return err
		}
		return errors.Join(show(a, result, terminal.Races), err)
	})
	a.jsonFlag(cmd)
	cmd.Flags().IntVar(&check.Threads, "threads", 4, "threads of each rank")
	cmd.Flags().IntVar(&check.Repeats, "repeat", 1, "runs, since some races show only under some schedules")
	cmd.Flags().Var(&timeout, "timeout", "time for one run")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
