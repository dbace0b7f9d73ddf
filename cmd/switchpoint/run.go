package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"switchpoint/internal/apply"
	"switchpoint/internal/launch"
	"switchpoint/internal/slurm"
	"switchpoint/internal/usage"
)

func newRunCommand(a *app) *cobra.Command {
	var require, container bool
	cmd := &cobra.Command{
		Use:   "run [flags] -- mpirun ARGS...",
		Short: "Apply the tuning that fits a command, and become that command",
		Long: `Take the library and the layout from an mpirun or srun command, apply the tuning
that fits them, and become the command. If none fits, it runs with the default.`,
		Example: "  switchpoint run -- mpirun -n 8 ./solver input.dat",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) error {
		path, err := exec.LookPath(command[0])
		if err != nil {
			return usage.Mark(fmt.Errorf("cannot run the command: %w", err))
		}
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		switch name, _, _ := strings.Cut(filepath.Base(path), "."); name {
		case "mpirun", "mpiexec", "orterun":
			request.Launcher, request.Args = path, command[1:]
		case "srun":
			request.JobLayout = slurm.StepLayout(command[1:], request.JobLayout)
		}
		if word := launch.Container(command); word != "" && !container {
			refusal := fmt.Errorf("%s starts a container, which may have another MPI and not see the tuning's files; "+
				"if it has the same and sees them, give --container", word)
			if require {
				return refusal
			}
			a.log.Warnf("nothing applied: %v", refusal)
			return become(path, command, apply.Disabled(a.env))
		}
		settings, err := a.settings(request, require)
		if err != nil {
			return err
		}
		return become(path, command, settings.Env)
	})
	a.fetchFlags(cmd)
	cmd.Flags().BoolVar(&container, "container", false, "apply the tuning even though the command runs a container")
	cmd.Flags().BoolVar(&require, "require", false, "fail without running the command if no tuning fits")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func become(path string, command, env []string) error {
	return fmt.Errorf("cannot run %s: %w", path, syscall.Exec(path, command, env))
}
