package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/internal/app"
	"switchpoint/internal/app/arrange"
	"switchpoint/internal/cluster"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

func newAppLayoutCommand(a *cli) *cobra.Command {
	var hardware app.Hardware
	var at string
	var groups []string
	cmd := &cobra.Command{
		Use:   "layout NAME... --cores N",
		Short: "Find the best way to spend some cores on one application, or on coupled ones",
		Example: `  switchpoint app layout solver --cores 256 --cores-per-node 64 --nodes 8 --at n=400
  switchpoint app layout air ocean ice --cores 1024 --in-turn air,ice`,
		Args: cobra.RangeArgs(1, arrange.MostComponents),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, names []string) error {
		if hardware.Cores < 1 || hardware.Cores > cluster.MaxRanks || min(hardware.Nodes, hardware.CoresPerNode) < 0 {
			return usage.Mark(fmt.Errorf("give --cores from 1 to %d, and no negative count", cluster.MaxRanks))
		} else if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
			return usage.Mark(errors.New("an application is named twice: profile each component under a name of its own"))
		}
		setting, errSetting := profile.ParseSetting(strings.Fields(at)...)
		inTurn, errGroups := positions(groups, names)
		if err := cmp.Or(errSetting, errGroups); err != nil {
			return usage.Mark(err)
		}
		components, fullest := make([]app.Component, len(names)), 0
		for i, name := range names {
			m, err := a.model(cmd, name)
			if err == nil {
				components[i], err = app.NewComponent(m, setting)
			}
			if err != nil {
				return err
			}
			for _, p := range m.Profiles() {
				fullest = max(fullest, p.PPN)
			}
		}
		for _, p := range setting {
			if !slices.ContainsFunc(components, func(c app.Component) bool { return c.At.Value(p.Name) > 0 }) {
				return usage.Mark(fmt.Errorf("no run has a parameter %s: see 'switchpoint app model'", p.Name))
			}
		}
		hardware.CoresPerNode = cmp.Or(hardware.CoresPerNode, fullest)
		hardware.Nodes = cmp.Or(hardware.Nodes, tuning.Packed(hardware.Cores, hardware.CoresPerNode).Nodes())
		return show(a, app.Arrange(components, hardware, inTurn), terminal.Arrangement)
	})
	a.partitionFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().IntVar(&hardware.Cores, "cores", 0, "the most cores to use")
	cmd.Flags().IntVar(&hardware.CoresPerNode, "cores-per-node", 0, "cores of a node (default: the most ranks that a run had on one)")
	cmd.Flags().IntVar(&hardware.Nodes, "nodes", 0, "the most nodes to spread them over (default: as few as hold them)")
	cmd.Flags().StringVar(&at, "at", "", "the problem, like n=400 (default: the largest run's)")
	cmd.Flags().StringArrayVar(&groups, "in-turn", nil, "components that cannot run side by side, like air,ice")
	return cmd
}

// positions returns where each of some lists' names stand among all.
func positions(lists, names []string) ([][]int, error) {
	found := make([][]int, len(lists))
	for i, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			if !slices.Contains(names, name) {
				return nil, fmt.Errorf("--in-turn names %q, which is not among %q", name, names)
			}
			found[i] = append(found[i], slices.Index(names, name))
		}
	}
	return found, nil
}
