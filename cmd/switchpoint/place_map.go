package main

import (
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/report/terminal"
)

func newPlaceMapCommand(a *cli) *cobra.Command {
	var p placing
	var file, rankfile, machinefile, slurmHostfile string
	var ranks int
	cmd := &cobra.Command{
		Use:   "map",
		Short: "Put the ranks that talk most on the closest cores",
		Example: `  switchpoint place map --traffic halo.csv --topology torus:4x4x4x8
  switchpoint place map --app solver --topology allocation --rankfile ranks`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		placer, _, err := p.placer(a, cmd)
		if err != nil {
			return err
		}
		traffic, err := a.traffic(file, string(a.appFlag), ranks)
		if err != nil {
			return err
		}
		m, err := placer.Map(traffic)
		for _, output := range []struct {
			path  string
			write func([]cluster.Slot) string
		}{{rankfile, libraries.Rankfile}, {machinefile, libraries.Machinefile}, {slurmHostfile, cluster.HostLines}} {
			if output.path != "" && err == nil {
				err = renameio.WriteFile(output.path, []byte(output.write(m.Placement)), 0o644)
			}
		}
		if err != nil {
			return err
		}
		return show(a, m, terminal.Mapping)
	})
	p.flags(a, cmd)
	flags := cmd.Flags()
	flags.StringVar(&file, "traffic", "", "CSV of src,dst,bytes[,messages]")
	flags.Var(&a.appFlag, "app", "take the traffic from this application's profile")
	flags.IntVar(&ranks, "ranks", 0, "number of ranks (default: the traffic's)")
	flags.StringVar(&rankfile, "rankfile", "", "write Open MPI's rankfile here")
	flags.StringVar(&machinefile, "machinefile", "", "write the host list of MPICH, MVAPICH or Intel MPI here")
	flags.StringVar(&slurmHostfile, "slurm-hostfile", "", "write a SLURM_HOSTFILE here")
	cmd.MarkFlagsOneRequired("traffic", "app")
	cmd.MarkFlagsMutuallyExclusive("traffic", "app")
	return cmd
}
