// Switchpoint tunes the runtime parameters of MPI libraries.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"switchpoint/internal/app"
	"switchpoint/internal/sys/usage"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Environ(), os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run is the whole program. It returns 0 when done, 1 after a failure, and 2
// for bad usage or input. A profiled command that fails gives its own code.
func run(ctx context.Context, args, env []string, stdout, stderr io.Writer) int {
	a := newCLI(args, env, stdout, stderr)
	root := newRootCommand(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "switchpoint:", err)
	if a.failure != "" {
		fmt.Fprintln(stdout, a.failure)
	}
	if !a.started {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	if exit, ok := errors.AsType[app.ExitError](err); ok {
		return exit.Code
	} else if !a.started || usage.Is(err) {
		return 2
	}
	return 1
}

func newRootCommand(a *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "switchpoint",
		Short: "Tune MPI's collective algorithms and eager limits for your machines",
		Long: `Tune MPI's collective algorithms and eager limits for your machines.

  switchpoint sweep --partition batch       measure, verify and publish a tuning
  eval "$(switchpoint env)"                 apply it, before mpirun or srun
  switchpoint compare -- mpirun ./solver    measure tuned against default`,
		Version:       currentVersion().String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.homeFlag, "home", "", "folder for the history (default: $SWITCHPOINT_HOME, or ~/.local/state/switchpoint)")
	root.PersistentFlags().StringVar(&a.configFlag, "config", "", "TOML file (default: $SWITCHPOINT_CONFIG, or the user's over the system's)")
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Tuning:", []*cobra.Command{newSweepCommand(a), newEnvCommand(a), newRunCommand(a), newBundleCommand(a)}},
		{"Evidence:", []*cobra.Command{newCompareCommand(a), newReportCommand(a), newCoverageCommand(a), newExplainCommand(a), newHistoryCommand(a), newDiffCommand(a)}},
		{"Applications and nodes:", []*cobra.Command{newAppCommand(a), newPlaceCommand(a), newMemoryCommand(a)}},
		{"Running a site:", append(newPinCommands(a), newDaemonCommand(a), newStatusCommand(a), newDoctorCommand(a), newPruneCommand(a), newBackupCommand(a))},
		{"Other people's files:", []*cobra.Command{newImportCommand(a), newExportCommand(a), newFitCommand(a), newRulesCommand(a)}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(append(newNodeCommands(a), newVersionCommand(a))...)
	return root
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
