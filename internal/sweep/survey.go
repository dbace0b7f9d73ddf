package sweep

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Survey starts one rank on each host, to learn its cores and memory.
func (m *Machine) Survey(ctx context.Context) ([]store.Node, error) {
	result, err := m.visit(ctx, m.Hosts, bench.Job{})
	if err != nil {
		return nil, err
	}
	if len(result.Ranks) == 0 {
		return nil, m.blame(ctx, result)
	}
	var nodes []store.Node
	seen := map[string]bool{}
	for _, rank := range result.Ranks {
		if seen[rank.Host] {
			return nil, usage.Mark(fmt.Errorf("the hostfile lists the host %s under two names: remove one", rank.Host))
		}
		seen[rank.Host] = true
		nodes = append(nodes, store.Node{Host: rank.Host, Processor: rank.Processor, Cores: len(rank.Cores), MemoryBytes: rank.MemoryBytes})
		m.cores = min(cmp.Or(m.cores, len(rank.Cores)), len(rank.Cores))
	}
	return nodes, nil
}

func (m *Machine) visit(ctx context.Context, hosts []cluster.Host, job bench.Job) (bench.Launch, error) {
	placement := cluster.Placement{Hosts: cluster.Assign(hosts, tuning.Layout{Ranks: len(hosts), PPN: 1}), Unbound: true}
	return m.run(ctx, placement, job)
}

// blame tries the hosts one by one after a failed survey, to name the silent ones.
func (m *Machine) blame(ctx context.Context, failed bench.Launch) error {
	const atOnce, mostTried = 16, 64
	var silent []string
	if len(m.Hosts) > 1 && len(m.Hosts) <= mostTried {
		silent = make([]string, len(m.Hosts))
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, host := range m.Hosts {
			group.Go(func() error {
				result, err := m.visit(ctx, []cluster.Host{host}, bench.Job{Folder: filepath.Join(m.Scratch, strconv.Itoa(i))})
				if len(result.Ranks) == 0 {
					silent[i] = host.Name
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	} else if len(m.Hosts) == 1 {
		silent = []string{m.Hosts[0].Name}
	}
	cause := "the launcher failed"
	if failed.Failure == bench.Hung {
		cause = fmt.Sprintf("no answer within %s", m.StartLimit)
	}
	names := strings.Join(slices.DeleteFunc(silent, func(name string) bool { return name == "" }), ", ")
	return fmt.Errorf("cannot start ranks on %s (%s): check that the launcher works there and that %s is visible there, "+
		"or leave the host out%s", cmp.Or(names, "these hosts together"), cause, m.program, proc.Quote(failed.Messages))
}

// shape returns the surveyed hosts as like nodes, each as small as the smallest.
func (m *Machine) shape() cluster.Shape {
	shape := cluster.Shape{Nodes: len(m.Hosts), Cores: m.cores}
	for _, host := range m.Hosts {
		shape.Cores = min(shape.Cores, cmp.Or(host.Slots, m.cores))
	}
	return shape
}
