package place

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/hwloc"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// Forms are the ways to write a topology.
const Forms = "tree:64x8, fattree:8x8x8, torus:4x4x4x8, dragonfly:4x4x4x8, slurm[:FILE], hwloc[:FILE], hosts:FILE or allocation"

const maxTopologyBytes = 16 << 20

// namedTopology matches a topology.yaml and one of its topologies.
var namedTopology = regexp.MustCompile(`^(.*\.ya?ml)@([^/]+)$`)

// OneSwitch returns the simplest topology that holds some ranks.
func OneSwitch(ranks, ppn int) string {
	return fmt.Sprintf("tree:%dx%d", tuning.Packed(ranks, max(ppn, 1)).Nodes(), max(ppn, 1))
}

// A Source says where a machine is described.
type Source struct {
	// Topology has one of Forms. A generated one may end in @ and its nodes' names.
	Topology string
	// Node is hwloc's XML for every node, or "local" for this machine's.
	Node string
	// Cores overrides every node's count.
	Cores int
	// Nodelist is those that may be used, if not all.
	Nodelist string
	// Partition narrows the scheduler's idle nodes.
	Partition string
	Env       []string
}

// Load reads the machine. Errors of the input are marked as usage.
func (s Source) Load(ctx context.Context) (m topology.Machine, err error) {
	if m, err = s.wiring(ctx); err != nil {
		return m, err
	}
	if s.Nodelist != "" {
		names, err := cluster.Expand(s.Nodelist)
		if err == nil {
			m, err = m.Only(topology.Named(names))
		}
		if err != nil {
			return m, usage.Mark(err)
		}
	}
	if len(m.Usable()) == 0 {
		return m, usage.Mark(errors.New("no node has a known number of free cores: give --cores-per-node, or other nodes"))
	}
	return m, nil
}

func (s Source) wiring(ctx context.Context) (m topology.Machine, err error) {
	kind, rest, _ := strings.Cut(s.Topology, ":")
	if bare := map[string]string{".conf": "slurm", ".yaml": "slurm", ".yml": "slurm", ".xml": "hwloc"}[filepath.Ext(namedTopology.ReplaceAllString(kind, "$1"))]; bare != "" {
		kind, rest = bare, s.Topology
	}
	var hosts []cluster.Host
	switch scheduler := schedulers.For(s.Env); {
	case kind == "hwloc":
		m, s.Node = topology.Switched(cluster.Local()), cmp.Or(rest, "local")
	case kind == "hosts":
		hosts, err = cluster.ReadHostfile(rest)
		m, err = topology.Switched(hosts), usage.Mark(err)
	case kind == "slurm" && rest != "":
		path, name := rest, ""
		if match := namedTopology.FindStringSubmatch(rest); match != nil {
			path, name = match[1], match[2]
		}
		m, err = parseFile(path, func(text string) (topology.Machine, error) { return topology.ParseSlurm(text, name) })
	case cmp.Or(kind, "allocation") == "allocation" && !scheduler.Allocation().InJob:
		err = usage.Mark(fmt.Errorf("this is no %s job, whose allocation would be the machine: give a --topology like %s", scheduler.Name(), Forms))
	case kind == "" || kind == "allocation" || kind == "slurm":
		if kind == "slurm" {
			hosts, err = scheduler.Idle(ctx, s.Partition)
		} else {
			hosts, err = scheduler.Hosts(ctx)
		}
		if err == nil {
			m, err = wiredByScheduler(ctx, scheduler, hosts)
		}
		if kind != "slurm" {
			m = m.Allocated()
		}
	default:
		m, err = generated(kind, rest)
	}
	if err != nil {
		return m, err
	}
	return s.withCores(ctx, m)
}

// withCores fills in the nodes. Where none has slots, all may be used.
func (s Source) withCores(ctx context.Context, m topology.Machine) (_ topology.Machine, err error) {
	cores, unknown := 0, len(m.Usable()) == 0
	if s.Node != "" {
		if m.Interior, err = s.interior(ctx); err != nil {
			return m, err
		}
		cores = m.Interior.Nodes()
	}
	for i, host := range m.Hosts {
		if host.Slots > 0 || unknown {
			m.Hosts[i].Slots = cmp.Or(s.Cores, host.Slots, cores)
		}
		if m.Interior != nil && m.Hosts[i].Slots > cores {
			return m, usage.Mark(fmt.Errorf("%s is to take %d ranks, but hwloc shows %d cores: lower --cores-per-node", host.Name, m.Hosts[i].Slots, cores))
		}
	}
	return m, nil
}

func (s Source) interior(ctx context.Context) (*topology.Tree, error) {
	if s.Node != "local" {
		tree, err := parseFile(s.Node, topology.ParseHwloc)
		return &tree, err
	}
	text, err := hwloc.XML(ctx, s.Env)
	if err != nil {
		return nil, err
	}
	tree, err := topology.ParseHwloc(text)
	return &tree, err
}

func generated(kind, rest string) (topology.Machine, error) {
	if !slices.Contains([]string{"tree", "fattree", "torus", "dragonfly"}, kind) {
		return topology.Machine{}, usage.Mark(fmt.Errorf("unknown topology %.40q: give --topology like %s", kind, Forms))
	}
	shape, list, _ := strings.Cut(rest, "@")
	m, errShape := topology.Generate(kind, shape)
	names, errNames := cluster.Expand(list)
	if err := cmp.Or(errShape, errNames); err != nil {
		return m, usage.Mark(fmt.Errorf("bad topology %s:%.60s: %w; write it like %s", kind, rest, err, Forms))
	} else if list != "" && (len(names) != m.Nodes() || len(cluster.Merge(topology.Named(names))) != m.Nodes()) {
		return m, usage.Mark(fmt.Errorf("%s:%s has %d nodes: give as many different names after the @", kind, shape, m.Nodes()))
	}
	for node, name := range names {
		m.Hosts[node].Name = name
	}
	return m, nil
}

func wiredByScheduler(ctx context.Context, scheduler cluster.Inventory, hosts []cluster.Host) (topology.Machine, error) {
	if len(hosts) == 0 {
		return topology.Machine{}, errors.New("no node is idle: try later, or give --topology slurm:FILE and a --nodelist")
	}
	text, err := scheduler.Switches(ctx)
	if err != nil || text == "" {
		return topology.Switched(hosts), err
	}
	m, err := topology.ParseSlurm(text, "")
	if err != nil {
		return m, fmt.Errorf("the scheduler's topology:%w", err)
	}
	return m.Only(hosts)
}

func parseFile[T any](path string, parse func(string) (T, error)) (parsed T, err error) {
	text, err := textfile.Read(path, maxTopologyBytes)
	if err != nil {
		return parsed, usage.Mark(fmt.Errorf("cannot read the topology: %w", err))
	}
	if parsed, err = parse(text); err != nil {
		return parsed, usage.Mark(fmt.Errorf("%s:%w", path, err))
	}
	return parsed, nil
}
