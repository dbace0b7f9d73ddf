package main

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sys/usage"
)

func newCoverageCommand(a *cli) *cobra.Command {
	var library string
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "Say what share of a partition's node-hours is served, layout by layout",
		Long: `List the layouts that a partition's jobs run, from the scheduler's accounting or
from what jobs have asked for, and say of each whether it is tuned, was measured
with the default best, or was not measured. Then say what the next sweep should
measure. It measures nothing itself.`,
		Example: "  switchpoint coverage --partition batch",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		index, untuned := a.index(cmd, string(a.config.Partition), library)
		// A partition that was never swept has demand too, and none of it is served.
		if others, err := publish.Latest(a.published, string(a.config.Partition)); untuned != nil && (len(others) > 0 || err != nil) {
			return untuned
		}
		hosts, err := a.hostsShape(index)
		if err != nil {
			return usage.Mark(err)
		}
		record := a.job().Learner().Refresh(cmd.Context(), hosts)
		coverage := record.Coverage(index, a.config)
		if next, err := a.job().Foresee(cmd.Context(), record, index); err == nil {
			coverage.Next = &next
		} else if record.Nodes > 0 {
			coverage.Notes = append(coverage.Notes, "The next sweep cannot be planned: "+err.Error()+".")
		}
		if untuned != nil {
			coverage.Notes = append(coverage.Notes, "Nothing is served: "+untuned.Error()+".")
		}
		return showPage(a, coverage, pages.OfCoverage)
	})
	a.libraryFlags(cmd, &library)
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Safety, "safety", "reproducible, strict or fast")
	return cmd
}

// hostsShape guesses at a partition that no sweep has described, without starting anything on it.
func (a *cli) hostsShape(index mpi.Index) (cluster.Shape, error) {
	shape := demand.ShapeOf(index)
	switch {
	case a.config.Hostfile != "":
		hosts, err := cluster.ReadHostfile(string(a.config.Hostfile))
		if err != nil {
			return shape, err
		}
		return cluster.Shape{Nodes: len(hosts), Cores: cmp.Or(hosts[0].Slots, shape.Cores, runtime.NumCPU())}, nil
	case shape.Nodes == 0 && a.config.Partition == config.Local:
		return cluster.Shape{Nodes: 1, Cores: runtime.NumCPU()}, nil
	}
	return shape, nil
}
