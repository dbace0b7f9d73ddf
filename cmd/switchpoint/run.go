package main

import (
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"switchpoint/internal/apply"
	"switchpoint/internal/launch"
)

func newRunCommand(a *app) *cobra.Command {
	var require bool
	cmd := &cobra.Command{
		Use:   "run [flags] -- mpirun ARGS...",
		Short: "Apply the tuning that fits a command, and become that command",
		Long: `Take the library and the layout from an mpirun or srun command, apply the tuning
that fits them, and become the command. If none fits, it runs with the default.`,
		Example: "  switchpoint run -- mpirun -n 8 ./solver input.dat",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, command []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		path, err := request.ReadCommand(command)
		if err != nil {
			return err
		}
		if refusal := a.refuseContainer(command); refusal != nil {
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
	cmd.Flags().BoolVar(&a.containerFlag, "container", false, "apply the tuning even though the command runs a container")
	cmd.Flags().BoolVar(&require, "require", false, "fail without running the command if no tuning fits")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (a *app) refuseContainer(command []string) error {
	if word := launch.Container(command); word != "" && !a.containerFlag {
		return fmt.Errorf("%s starts a container, which may have another MPI and not see the tuning's files; "+
			"if it has the same and sees them, give --container", word)
	}
	return nil
}

func become(path string, command, env []string) error {
	return fmt.Errorf("cannot run %s: %w", path, syscall.Exec(path, command, env))
}
