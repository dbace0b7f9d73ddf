package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/mpi"
	"switchpoint/internal/place"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

func newPlaceCommand(a *cli) *cobra.Command {
	return group("place", "Map ranks onto a topology, divide nodes among jobs, and order messages",
		newPlaceMapCommand(a), newPlaceJobsCommand(a), newPlaceOrderCommand(a))
}

// placing is what the commands that need a machine share.
type placing struct {
	library                        string
	source                         place.Source
	seed                           uint64
	latency, bandwidth, eagerLimit string
	timeout                        config.Duration
	memory                         string
}

// topologyFlags adds those that say how the nodes are wired.
func (p *placing) topologyFlags(a *cli, cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.Topology, "topology", "", place.Forms)
	cmd.Flags().StringVar(&p.source.Node, "node", "", `hwloc's XML for a node's caches and sockets, or "local" for this machine's`)
}

func (p *placing) flags(a *cli, cmd *cobra.Command) {
	p.topologyFlags(a, cmd)
	a.partitionFlag(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the library whose fitted costs are used, if there are several")
	flags.Var(&a.config.Safety, "safety", "level of the tuning whose eager limits are used")
	flags.IntVar(&p.source.Cores, "cores-per-node", 0, "ranks that a node takes (default: the topology's)")
	flags.StringVar(&p.source.Nodelist, "nodelist", "", "the nodes that are free, like n[0-15,32] (default: all)")
	flags.Uint64Var(&p.seed, "seed", 1, "one seed gives one result")
	flags.StringVar(&p.latency, "latency", "", "the network's, like 2us; with 0 only bytes count (default: fitted)")
	flags.StringVar(&p.bandwidth, "bandwidth", "", "a link's bytes a second, like 12.5GB (default: fitted)")
	flags.StringVar(&p.eagerLimit, "eager-limit", "", "the network's, like 64KiB (default: the tuned one)")
}

// limitFlags adds those that bound a simulation.
func (p *placing) limitFlags(cmd *cobra.Command) {
	p.timeout = config.Duration(10 * time.Minute)
	cmd.Flags().Var(&p.timeout, "timeout", "real time for one simulation")
	cmd.Flags().StringVar(&p.memory, "memory", simgrid.DefaultMemory, "memory for one simulation")
}

// swept returns what is published for the partition, which may be nothing. The library is a
// name or a fingerprint. Without one it is the partition's only one, or else the launcher's.
func (a *cli) swept(library string) (mpi.Index, []tuning.Result, error) {
	index, err := publish.IndexNamed(a.published, string(a.config.Partition), library)
	if _, several := errors.AsType[publish.AmbiguousError](err); several {
		index, err = publish.IndexFor(a.published, string(a.config.Partition), a.config.Mpirun)
	}
	if err != nil {
		return mpi.Index{}, nil, nil //nolint:nilerr // the costs then say that they are nominal
	}
	results, err := publish.Current(a.published, index)
	return index, results, err
}

// placer loads the machine and its costs, and returns a simulation of both.
func (p placing) placer(a *cli, cmd *cobra.Command) (placer place.Placer, s simgrid.Simulation, err error) {
	index, results, err := a.swept(p.library)
	if err != nil {
		return placer, s, err
	}
	placer.Seed, placer.Costs = p.seed, p2p.Of(results, a.safety())
	if err := placer.Costs.Override(p.latency, p.bandwidth, p.eagerLimit); err != nil {
		return placer, s, usage.Mark(err)
	}
	memory, err := humanize.ParseBytes(cmp.Or(p.memory, simgrid.DefaultMemory))
	if err != nil || p.source.Cores < 0 || p.source.Cores > cluster.MaxRanks {
		return placer, s, usage.Mark(fmt.Errorf("give --memory like 8GiB, and --cores-per-node up to %d", cluster.MaxRanks))
	}
	if p.source.Topology, p.source.Env = a.config.Topology, a.env; a.namesPartition(cmd.Flags()) {
		p.source.Partition = string(a.config.Partition)
	}
	placer.Machine, err = p.source.Load(cmd.Context())
	return placer, simgrid.Simulation{
		Machine: placer.Machine, Costs: placer.Costs, Family: index.Library.Family,
		Timeout: time.Duration(p.timeout), MemoryBytes: int64(min(memory, math.MaxInt64)), Env: a.env, Output: a.stderr,
	}, err
}

// traffic reads a CSV, or else an application's newest profile on some ranks, or on any for 0.
func (a *cli) traffic(file, name string, ranks int) (place.Traffic, error) {
	if ranks < 0 || ranks > cluster.MaxRanks {
		return place.Traffic{}, usage.Mark(fmt.Errorf("bad rank count %d: give one up to %d", ranks, cluster.MaxRanks))
	} else if file != "" {
		flows, err := formats.ReadTraffic(file)
		if err != nil {
			return place.Traffic{}, err
		}
		return place.NewTraffic(flows, ranks)
	}
	run, err := a.home.Traffic(name, ranks)
	return place.Traffic{Ranks: run.Ranks, Flows: run.Traffic}, err
}
