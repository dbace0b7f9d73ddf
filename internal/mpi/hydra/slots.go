package hydra

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

var (
	hostFileOptions = []string{"f", "hostfile", "machinefile", "machine"}
	hostListOptions = []string{"hosts", "host", "hostlist"}
)

func (Launcher) Hosts(args []string) (hosts []cluster.Host) {
	for _, o := range options(args) {
		if slices.Contains(hostFileOptions, o.Name) || slices.Contains(hostListOptions, o.Name) {
			listed, _ := listedBy(o) // the launcher reports a bad one
			hosts = cluster.Merge(listed)
		}
	}
	return hosts
}

func listedBy(o cluster.Option) ([]cluster.Host, error) {
	if slices.Contains(hostListOptions, o.Name) {
		return cluster.ParseHosts(o.Value)
	}
	return cluster.ListedHosts(o.Value)
}

// Machinefile has a line for each run of ranks on one host.
func Machinefile(slots []cluster.Slot) string {
	var text strings.Builder
	first := 0
	for i, slot := range slots {
		if i+1 == len(slots) || slots[i+1].Host != slot.Host {
			text.WriteString(hostLine(cluster.Host{Name: slot.Host, Slots: i + 1 - first, Access: slot.Access}))
			first = i + 1
		}
	}
	return text.String()
}

// Hydra has one list of cores for all hosts, so it binds none.
func (Launcher) Place(args []string, slots []cluster.Slot, _ bool, path string) cluster.Placed {
	found, program := cluster.Parse(args, wantsMore)
	kept := cluster.Without(found, slices.Concat(hostFileOptions, hostListOptions, []string{"ppn", "perhost", "grr"})...)
	return cluster.Placed{Args: slices.Concat([]string{"-machinefile", path}, kept, program), FileText: Machinefile(slots)}
}

func (l Launcher) Resize(given []string, layout tuning.Layout, threads int) []string {
	kept := cluster.Without(options(given), "n", "np", "ppn", "perhost", "grr", "bind-to", "binding", "map-by")
	return slices.Concat(kept, l.Options(layout, nil), []string{"-bind-to", fmt.Sprint("core:", threads)})
}
