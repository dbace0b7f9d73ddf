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
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Survey starts one rank on each host, to learn its cores and memory.
func (s *Site) Survey(ctx context.Context) ([]store.Node, error) {
	result, err := s.visit(ctx, s.Hosts, bench.Job{})
	if err != nil {
		return nil, err
	}
	if len(result.Ranks) == 0 {
		return nil, s.blame(ctx, result)
	}
	var nodes []store.Node
	seen := map[string]bool{}
	for _, rank := range result.Ranks {
		if seen[rank.Host] {
			return nil, usage.Mark(fmt.Errorf("the hostfile lists the host %s under two names: remove one", rank.Host))
		}
		seen[rank.Host] = true
		nodes = append(nodes, store.Node{Host: rank.Host, Processor: rank.Processor, Cores: len(rank.Cores), MemoryBytes: rank.MemoryBytes})
		s.cores = min(cmp.Or(s.cores, len(rank.Cores)), len(rank.Cores))
	}
	return nodes, nil
}

func (s *Site) visit(ctx context.Context, hosts []cluster.Host, job bench.Job) (bench.Launch, error) {
	placement := mpi.Placement{Hosts: cluster.Assign(hosts, tuning.Layout{Ranks: len(hosts), PPN: 1}), Unbound: true}
	return s.run(ctx, placement, job)
}

// blame tries the hosts one by one after a failed survey, to name the silent ones.
func (s *Site) blame(ctx context.Context, failed bench.Launch) error {
	const atOnce, mostTried = 16, 64
	var silent []string
	if len(s.Hosts) > 1 && len(s.Hosts) <= mostTried {
		silent = make([]string, len(s.Hosts))
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, host := range s.Hosts {
			group.Go(func() error {
				result, err := s.visit(ctx, []cluster.Host{host}, bench.Job{Folder: filepath.Join(s.Scratch, strconv.Itoa(i))})
				if len(result.Ranks) == 0 {
					silent[i] = host.Name
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	} else if len(s.Hosts) == 1 {
		silent = []string{s.Hosts[0].Name}
	}
	cause := "the launcher failed"
	if failed.Failure == bench.Hung {
		cause = fmt.Sprintf("no answer within %s", s.StartLimit)
	}
	names := strings.Join(slices.DeleteFunc(silent, func(name string) bool { return name == "" }), ", ")
	return fmt.Errorf("cannot start ranks on %s (%s): check that the launcher works there and that %s is visible there, "+
		"or leave the host out%s", cmp.Or(names, "these hosts together"), cause, s.program, proc.Quote(failed.Messages))
}

// shape returns the surveyed hosts as like nodes, each as small as the smallest.
func (s *Site) shape() cluster.Shape {
	shape := cluster.Shape{Nodes: len(s.Hosts), Cores: s.cores}
	for _, host := range s.Hosts {
		shape.Cores = min(shape.Cores, cmp.Or(host.Slots, s.cores))
	}
	return shape
}
