package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/usage"
)

// inService are the states of nodes that will sooner or later take a job.
var inService = []string{"idle", "alloc", "mix", "comp", "resv", "plnd", "maint", "boot"}

func (s Scheduler) Partition(ctx context.Context, name string) (cluster.Partition, error) {
	lines, err := s.lines(ctx, "sinfo", "--all", "--noheader", "--exact", "--format=%D %X %Y %t %l %s %R")
	if err != nil {
		return cluster.Partition{}, err
	}
	var p cluster.Partition
	var names []string
	mostNodes := 0
	for _, line := range lines {
		var nodes, sockets, cores int
		var state, limit, size, partition string
		_, _ = fmt.Sscan(line, &nodes, &sockets, &cores, &state, &limit, &size, &partition) // a line that is no partition's names none
		names = append(names, partition)
		if partition != name || !slices.Contains(inService, strings.TrimRight(state, "~#!%$@^-+")) {
			continue
		}
		p.Add(nodes, sockets, sockets*cores)
		p.MaxTime = cluster.ParseTime(limit)
		mostNodes, _ = strconv.Atoi(size[strings.Index(size, "-")+1:]) // 0 for "infinite"
	}
	switch slices.Sort(names); {
	case !slices.Contains(names, name):
		return p, usage.Mark(fmt.Errorf("there is no partition %q in Slurm: choose from %v, or give its hosts with --hostfile", name, slices.Compact(names)))
	case p.Nodes == 0:
		return p, fmt.Errorf("no node of partition %q is in service: see 'sinfo --list-reasons'", name)
	}
	err = s.readNodes(ctx, name, &p)
	p.LimitTo(mostNodes)
	return p, err
}

// readNodes takes out the cores that a partition's nodes keep for the system, which sinfo does not
// know of, and counts the nodes of this process's own job.
func (s Scheduler) readNodes(ctx context.Context, name string, p *cluster.Partition) error {
	lines, err := s.lines(ctx, "scontrol", "--all", "--oneliner", "show", "nodes")
	own, _ := cluster.Expand(s.get("SLURM_JOB_NODELIST")) // outside a job there are none
	for _, line := range lines {
		field := func(key string) string {
			_, rest, _ := strings.Cut(" "+line, " "+key+"=")
			value, _, _ := strings.Cut(rest, " ")
			return value
		}
		number := func(key string) int { n, _ := strconv.Atoi(field(key)); return n }
		if !slices.Contains(strings.Split(field("Partitions"), ","), name) {
			continue
		}
		listed, _ := cluster.Expand("cpu[" + field("CPUSpecList") + "]") // most nodes have no such list
		threads := max(number("ThreadsPerCore"), 1)
		if kept := max(number("CoreSpecCount"), (len(listed)+threads-1)/threads); kept > 0 {
			p.Cores = min(p.Cores, number("Sockets")*number("CoresPerSocket")-kept)
		}
		if slices.Contains(own, field("NodeName")) {
			p.Held++
		}
	}
	return err
}

func (s Scheduler) Idle(ctx context.Context, partition string) (hosts []cluster.Host, err error) {
	lines, err := s.lines(ctx, "sinfo", "--all", "--noheader", "--Node", "--format=%N %X %Y %t %R")
	for _, line := range lines {
		var name, state, own string
		var sockets, cores int
		_, _ = fmt.Sscan(line, &name, &sockets, &cores, &state, &own) // a line that is no node's is not idle
		if strings.TrimSuffix(state, "~") == "idle" && cmp.Or(partition, own) == own && (len(hosts) == 0 || hosts[len(hosts)-1].Name != name) {
			hosts = append(hosts, cluster.Host{Name: name, Slots: sockets * cores})
		}
	}
	return hosts, err
}

func (s Scheduler) Switches(ctx context.Context) (string, error) {
	lines, err := s.lines(ctx, "scontrol", "show", "topology")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool {
		return !strings.Contains(line, "Name=") && !strings.HasPrefix(line, "AggregatedBlock=")
	}), "\n"), err
}
