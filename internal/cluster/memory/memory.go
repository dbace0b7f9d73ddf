// Package memory measures a node: its memory from each NUMA domain and each
// OpenMP device, OpenMP's constructs, and patterns of tasks.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"switchpoint/internal/cluster/hwloc"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning/node"
)

// A Meter measures this node.
type Meter struct {
	Compiler string
	Flags    []string
	// Offload is a target for LLVM, hostOffload, or empty for the node's GPUs.
	Offload string
	// ArrayBytes is 0 for a size that no cache holds.
	ArrayBytes int64
	Cache      string
	Env        []string
	Log        logrus.FieldLogger

	program string
	node    hwloc.Node
}

// A figure is one line of the program's output.
type figure struct {
	name  string
	value float64
}

// Measure fills in a survey.
func (m Meter) Measure(ctx context.Context, s *node.Survey) (err error) {
	if m.node, err = hwloc.Discover(ctx, m.Env); err != nil {
		return err
	}
	if m.program, s.Notes, err = m.build(ctx); err != nil {
		return err
	}
	// Three arrays may all be in one domain, and a device on the host doubles them.
	const smallest, cacheFactor, memoryShare = 64 << 20, 4, 12
	m.ArrayBytes = cmp.Or(m.ArrayBytes, min(max(cacheFactor*m.node.CacheBytes, smallest), m.node.MemoryBytes/int64(memoryShare*len(m.node.Domains))))
	if s.ArrayBytes, s.Fixture = m.ArrayBytes, m.node.Fixture; m.ArrayBytes < m.node.CacheBytes {
		s.Notes = append(s.Notes, "The arrays are smaller than the caches, so these are partly the caches' speeds.")
	}
	for _, part := range []func(context.Context, *node.Survey) error{m.processors, m.paths, m.caches, m.patterns} {
		if err := part(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (m Meter) run(ctx context.Context, prefix []string, threads int, part string) (figures []figure, err error) {
	env := slices.DeleteFunc(slices.Clone(m.Env), func(entry string) bool { return strings.HasPrefix(entry, "OMP_") || strings.HasPrefix(entry, "KMP_") })
	// A fixture's cores are not there.
	env = append(env, fmt.Sprint("OMP_NUM_THREADS=", min(threads, runtime.NumCPU())), "OMP_PLACES=cores", "OMP_PROC_BIND=spread")
	producers := min(len(m.sources()), runtime.NumCPU())
	command := slices.Concat(prefix, []string{m.program, part, fmt.Sprint(m.ArrayBytes), fmt.Sprint(producers)})
	output, err := proc.Output(ctx, env, command[0], command[1:]...)
	for line := range strings.Lines(output) {
		var f figure
		if _, err := fmt.Sscan(line, &f.name, &f.value); err == nil {
			figures = append(figures, f)
		}
	}
	return figures, err
}

// sources are the domains that have cores.
func (m Meter) sources() []hwloc.Domain {
	return slices.DeleteFunc(slices.Clone(m.node.Domains), func(d hwloc.Domain) bool { return d.Cores == 0 })
}

func (m Meter) processors(ctx context.Context, s *node.Survey) error {
	m.Log.Info("measuring the host and its devices")
	s.Processors = []node.Processor{{Name: "host"}}
	for _, part := range []string{"processors", "constructs"} {
		figures, err := m.run(ctx, nil, m.node.Cores, part)
		if err != nil {
			return err
		}
		current := 0
		for _, f := range figures {
			if f.name != "processor" {
				f.enter(&s.Processors[current])
			} else if current = int(f.value) + 1; current == len(s.Processors) {
				s.Processors = append(s.Processors, node.Processor{Name: fmt.Sprint("device ", f.value)})
			}
		}
	}
	if m.Offload != "" && len(s.Processors) < 2 {
		return fmt.Errorf("the OpenMP runtime found no device for %s: check its driver, or leave out --offload", m.Offload)
	}
	return nil
}

func (f figure) enter(p *node.Processor) {
	switch f.name {
	case "bandwidth":
		p.BytesPerSecond = f.value
	case "latency":
		p.Nanoseconds = 1e9 * f.value
	case "launch":
		p.LaunchMicros = 1e6 * f.value
	case "transfer":
		p.TransferMicros = 1e6 * f.value
	case "to":
		p.ToDevice = f.value
	case "from":
		p.FromDevice = f.value
	default:
		p.Constructs = append(p.Constructs, node.Construct{Name: f.name, Micros: 1e6 * f.value})
	}
}

func (m Meter) paths(ctx context.Context, s *node.Survey) error {
	for _, from := range m.sources() {
		m.Log.Infof("measuring from NUMA domain %d", from.Index)
		for _, to := range m.node.Domains {
			figures, err := m.run(ctx, hwloc.Bind(from, to), from.Cores, "access")
			if err != nil {
				return err
			}
			var p node.Processor
			for _, f := range figures {
				f.enter(&p)
			}
			s.Paths = append(s.Paths, node.Path{From: from.Index, To: to.Index, Access: p.Access})
		}
	}
	return nil
}

func (m Meter) caches(ctx context.Context, s *node.Survey) error {
	m.Log.Info("measuring the caches")
	figures, err := m.run(ctx, nil, m.node.Cores, "caches")
	for pair := range slices.Chunk(figures, 2) {
		s.Caches = append(s.Caches, node.WorkingSet{Bytes: int64(pair[0].value), BytesPerSecond: pair[len(pair)-1].value})
	}
	return err
}

func (m Meter) patterns(ctx context.Context, s *node.Survey) error {
	const launches = 6
	m.Log.Info("measuring patterns of tasks")
	speeds := make([][]float64, len(patterns))
	for range launches {
		figures, err := m.run(ctx, nil, m.node.Cores, "tasks")
		if err != nil || len(figures) != len(speeds) {
			return cmp.Or(err, errors.New("the patterns of tasks gave no figures"))
		}
		for i, f := range figures {
			speeds[i] = append(speeds[i], f.value)
		}
	}
	s.Patterns, s.Best = judge(speeds)
	return nil
}

// patterns are in the order in which the program runs them.
var patterns = []node.Pattern{
	{Producers: "one", FirstTouch: "serial"}, {Producers: "one per domain", FirstTouch: "serial"},
	{Producers: "one", FirstTouch: "parallel"}, {Producers: "one per domain", FirstTouch: "parallel"},
}

// judge keeps the simpler pattern unless a later one is clearly better.
func judge(speeds [][]float64) (judged []node.Pattern, best int) {
	const worthwhile = 1.05
	gain := func(i, over int) stats.Gain {
		logs := make([]float64, len(speeds[i]))
		for k := range logs {
			logs[k] = math.Log(speeds[i][k] / speeds[over][k])
		}
		return stats.Mean(logs).Gain()
	}
	for i, p := range patterns {
		if p.BytesPerSecond, p.Gain = stats.Median(speeds[i]), gain(i, 0); i == 0 {
			p.Gain = stats.Gain{Ratio: 1, Low: 1, High: 1}
		} else if gain(i, best).Low > worthwhile {
			best = i
		}
		judged = append(judged, p)
	}
	return judged, best
}
