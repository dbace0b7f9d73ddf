package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"switchpoint/internal/serve/bundle"
)

func newBundleCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bundle FOLDER",
		Short:   "Pack the tuning that fits into a folder that works without Switchpoint",
		Example: "  switchpoint bundle --ranks 64 --ppn 32 tuned\n  tuned/run mpirun -n 64 ./solver",
		Args:    cobra.ExactArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		manifest, err := bundle.Write(request, args[0])
		if err != nil {
			return err
		}
		return show(a, manifest, func(m bundle.Manifest) string {
			return fmt.Sprintf("Packed tuning %s for %s at %s. Use it as: %s mpirun ...\n", m.Tuning, m.Library, m.Safety, filepath.Join(args[0], "run"))
		})
	})
	a.fetchFlags(cmd)
	a.jsonFlag(cmd)
	return cmd
}
