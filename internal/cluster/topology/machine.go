package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
)

// A Machine is a network with its nodes.
type Machine struct {
	Network
	// Hosts are the nodes. One that may not be used has no slots.
	Hosts []cluster.Host
	// Interior has a node's cores for leaves. It is nil if nothing is known of them.
	Interior *Tree
	// Confinement keeps each job to a part of the nodes. It is nil where a job may have any.
	Confinement Confinement
}

// Switched returns some hosts on one switch.
func Switched(hosts []cluster.Host) Machine { return Machine{Network: flat(len(hosts)), Hosts: hosts} }

// Slots returns how many ranks each node takes.
func (m Machine) Slots() (slots []int, total int) {
	for _, host := range m.Hosts {
		slots, total = append(slots, host.Slots), total+host.Slots
	}
	return slots, total
}

// Usable returns the nodes that have slots.
func (m Machine) Usable() []int {
	return slices.DeleteFunc(Span(0, m.Nodes()), func(node int) bool { return m.Hosts[node].Slots == 0 })
}

// Only returns the machine with none but some hosts to be used. Those that come
// without slots keep the machine's.
func (m Machine) Only(hosts []cluster.Host) (Machine, error) {
	all, position := m.Hosts, map[string]int{}
	m.Hosts = make([]cluster.Host, len(all))
	for node, host := range all {
		m.Hosts[node].Name, position[host.Name] = host.Name, node
	}
	for _, host := range hosts {
		node, known := position[host.Name]
		if !known {
			return m, fmt.Errorf("the topology has no node %s: its nodes are %.200s", host.Name, cluster.Compress(Machine{Hosts: all}.Names(Span(0, len(all)))))
		}
		m.Hosts[node].Slots, m.Hosts[node].Access = cmp.Or(host.Slots, all[node].Slots), cmp.Or(host.Access, all[node].Access)
	}
	return m, nil
}

// Names returns those of some nodes.
func (m Machine) Names(nodes []int) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = m.Hosts[node].Name
	}
	return names
}

// Named returns hosts whose slots are not known.
func Named(names []string) []cluster.Host {
	hosts := make([]cluster.Host, len(names))
	for i, name := range names {
		hosts[i].Name = name
	}
	return hosts
}

// Generate makes a machine from a kind and a shape such as 4x4x8, whose last
// number is the cores of a node. The nodes are n0, n1 and so on.
func Generate(kind, shape string) (m Machine, err error) {
	const mostLevels = 8
	var sizes []int
	for text := range strings.SplitSeq(strings.ToLower(shape), "x") {
		size, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || size < 1 {
			return m, fmt.Errorf("%.20q is not a positive whole number", text)
		} else if sizes = append(sizes, size); size > cluster.MaxRanks || product(sizes) > 16*cluster.MaxRanks || len(sizes) > mostLevels {
			return m, fmt.Errorf("the limit is %d cores and %d numbers", 16*cluster.MaxRanks, mostLevels)
		}
	}
	sizes, cores := sizes[:len(sizes)-1], sizes[len(sizes)-1]
	switch {
	case product(sizes) > cluster.MaxNodes:
		return m, fmt.Errorf("the limit is %d nodes", cluster.MaxNodes)
	case (kind == "tree" || kind == "fattree") && len(sizes) > 0:
		m.Network = regularTree(sizes, kind == "fattree")
	case kind == "torus" && len(sizes) > 0 && len(sizes) <= maxDimensions:
		m.Network = newTorus(sizes)
	case kind == "dragonfly" && len(sizes) == 3:
		m.Network = Dragonfly{sizes[0], sizes[1], sizes[2]}
	default:
		return m, fmt.Errorf("a tree or fattree has 2 numbers or more, a torus 2 to %d and a dragonfly 4", maxDimensions+1)
	}
	for node := range m.Nodes() {
		m.Hosts = append(m.Hosts, cluster.Host{Name: "n" + strconv.Itoa(node), Slots: cores})
	}
	return m, nil
}
