package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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
		p.Nodes, p.Cores, p.MaxTime = p.Nodes+nodes, min(cmp.Or(p.Cores, sockets*cores), sockets*cores), parseTime(limit)
		p.Sockets = min(cmp.Or(p.Sockets, sockets), sockets)
		mostNodes, _ = strconv.Atoi(size[strings.Index(size, "-")+1:]) // 0 for "infinite"
	}
	p.Nodes = min(p.Nodes, cmp.Or(mostNodes, p.Nodes))
	switch slices.Sort(names); {
	case !slices.Contains(names, name):
		return p, usage.Mark(fmt.Errorf("there is no partition %q in Slurm: choose from %v, or give its hosts with --hostfile", name, slices.Compact(names)))
	case p.Nodes == 0:
		return p, fmt.Errorf("no node of partition %q is in service: see 'sinfo --list-reasons'", name)
	}
	return p, nil
}

// parseTime reads [[days-]hours:]minutes:seconds, and "infinite" as 0.
func parseTime(text string) (total time.Duration) {
	units := []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}
	fields := strings.Split(strings.Replace(text, "-", ":", 1), ":")
	slices.Reverse(fields)
	for i, field := range fields[:min(len(fields), len(units))] {
		count, _ := strconv.Atoi(field)
		total += time.Duration(count) * units[i]
	}
	return total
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
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "Name=") }), "\n"), err
}
