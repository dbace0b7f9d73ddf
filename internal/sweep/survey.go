package sweep

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/sweep/health"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

// Survey starts one rank on each host, to learn its cores and memory. It takes
// the hosts that are broken or much too slow out of the machine.
func (m *Machine) Survey(ctx context.Context) (nodes []store.Node, err error) {
	began := time.Now()
	if m.health, err = m.checker(1).Check(ctx, namesOf(m.Hosts)); err != nil {
		return nil, err
	}
	m.Lost += time.Since(began) - m.health.Duration
	m.Hosts = slices.DeleteFunc(slices.Clone(m.Hosts), func(host cluster.Host) bool {
		return slices.ContainsFunc(m.health.Faults, func(f health.Fault) bool { return f.Unfit && f.Host == host.Name })
	})
	seen := map[string]bool{}
	for _, host := range m.Hosts {
		rank := m.health.Ranks[host.Name]
		if seen[rank.Host] {
			return nil, usage.Mark(fmt.Errorf("the hostfile lists the host %s under two names: remove one", rank.Host))
		}
		seen[rank.Host] = true
		nodes = append(nodes, store.Node{Host: rank.Host, Processor: rank.Processor, Cores: len(rank.Cores), MemoryBytes: rank.MemoryBytes})
		m.cores = min(cmp.Or(m.cores, len(rank.Cores)), len(rank.Cores))
	}
	return nodes, nil
}

// checker examines hosts with some ranks on each.
func (m *Machine) checker(ppn int) health.Checker {
	access := map[string]cluster.Access{}
	for _, host := range m.Hosts {
		access[host.Name] = host.Access
	}
	launch := func(ctx context.Context, names []string) (bench.Launch, error) {
		placement := cluster.Placement{Unbound: ppn == 1, Oversubscribed: ppn > max(1, m.cores)}
		for _, name := range names {
			placement.Hosts = append(placement.Hosts, cluster.Host{Name: name, Slots: ppn, Access: access[name]})
		}
		// A folder of its own for each group of hosts, since launches overlap and NFS clients cache old files.
		job := bench.Job{Folder: filepath.Join(m.Scratch, digest.Of(placement)), StopAfter: m.StartLimit}
		if len(names) > 1 {
			job.Trials = []bench.Trial{{Task: bench.Health, Bytes: health.MessageBytes, Slice: 50 * time.Millisecond, Limit: m.StartLimit}}
		}
		return m.run(ctx, placement, job)
	}
	return health.Checker{Launch: launch, Timeout: m.StartLimit, Program: m.program, Warn: m.warn}
}

func namesOf(hosts []cluster.Host) (names []string) {
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// shape returns the surveyed hosts as like nodes, each as small as the smallest.
func (m *Machine) shape() cluster.Shape {
	shape := cluster.Shape{Nodes: len(m.Hosts), Cores: m.cores}
	for _, host := range m.Hosts {
		shape.Cores = min(shape.Cores, cmp.Or(host.Slots, m.cores))
		sockets := m.health.Ranks[host.Name].Sockets
		shape.Sockets = min(cmp.Or(shape.Sockets, sockets), sockets)
	}
	return shape
}
