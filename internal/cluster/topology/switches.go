package topology

import (
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
)

var errNoNodes = errors.New(`1: no switch has nodes: write lines like "SwitchName=s1 Nodes=n[1-16]"`)

// switchMachine hangs a switch with several parents under the first, by a cable for each.
func (w wiring) switchMachine() (Machine, error) {
	switches, parent, placed := map[string]*branch{}, map[string]string{}, map[string]bool{}
	for _, s := range w.switches {
		if switches[s.name] != nil {
			return Machine{}, fmt.Errorf("%d: the switch %s is defined twice: remove one", s.line, s.name)
		}
		switches[s.name] = &branch{}
	}
	for _, s := range w.switches {
		self := switches[s.name]
		for _, name := range s.switches {
			if switches[name] == nil {
				return Machine{}, fmt.Errorf("%d: no line defines the switch %s: add one, or remove it here", s.line, name)
			}
			if switches[name].lanes++; parent[name] != "" {
				continue
			}
			const deepest = 16
			for above, depth := s.name, 0; above != ""; above, depth = parent[above], depth+1 {
				if above == name || depth > deepest {
					return Machine{}, fmt.Errorf("%d: the switch %s is below itself, or over %d deep: mend the lists of switches", s.line, name, deepest)
				}
			}
			parent[name], self.children = s.name, append(self.children, switches[name])
		}
		// scontrol lists the nodes below the upper switches too.
		for _, name := range s.nodes {
			if len(s.switches) == 0 && !placed[name] {
				placed[name], self.children = true, append(self.children, &branch{label: name})
			}
		}
	}
	root, tops := &branch{}, []entry{}
	for _, s := range w.switches {
		if parent[s.name] == "" {
			root.children, tops = append(root.children, switches[s.name]), append(tops, s)
		}
	}
	if !root.prune() {
		return Machine{}, errNoNodes
	}
	tree, names := newTree(root)
	all, err := w.islands(tops, names)
	m := Machine{Network: tree, Hosts: Named(names)}
	if len(all) > 0 {
		m.Confinement = all
	}
	return m, err
}

// islands returns the nodes below each of the top switches, or nothing if one has them all.
func (w wiring) islands(tops []entry, names []string) (all islands, err error) {
	byName, position := map[string]entry{}, map[string]int{}
	for _, s := range w.switches {
		byName[s.name] = s
	}
	for node, name := range names {
		position[name] = node
	}
	const mostSteps = 256 * cluster.MaxNodes
	steps := 0
	for _, top := range tops {
		var nodes []int
		for seen, open := map[string]bool{}, []string{top.name}; len(open) > 0; open = open[1:] {
			if s := byName[open[0]]; !seen[s.name] {
				seen[s.name], open, steps = true, append(open, s.switches...), steps+len(s.switches)+len(s.nodes)
				for i := 0; i < len(s.nodes) && len(s.switches) == 0; i++ {
					nodes = append(nodes, position[s.nodes[i]])
				}
			}
		}
		slices.Sort(nodes)
		switch nodes = slices.Compact(nodes); {
		case len(nodes) == len(names):
			return nil, nil
		case steps > mostSteps:
			return nil, fmt.Errorf("%d: too many top switches share their nodes: keep one for each fabric", top.line)
		case len(nodes) > 0 && (len(all) == 0 || !slices.Equal(all[len(all)-1].nodes, nodes)):
			all = append(all, island{top.name, nodes})
		}
	}
	return all, nil
}

// blockMachine gives each block of each size a switch. An empty block keeps its place among the others.
func (w wiring) blockMachine() (Machine, error) {
	b, level, owner := blocks{sizes: w.blockSizes}, []*branch{}, map[string]string{}
	smallest := cluster.MaxNodes
	for i, block := range w.blocks {
		level = append(level, &branch{})
		for _, name := range block.nodes {
			if other, isTaken := owner[name]; isTaken {
				return Machine{}, fmt.Errorf("%d: the node %s is in the block %s already: remove it from one", block.line, name, other)
			}
			owner[name], level[i].children, b.of = block.name, append(level[i].children, &branch{label: name}), append(b.of, i)
			smallest = min(smallest, len(block.nodes))
		}
	}
	// Without sizes, Slurm doubles the smallest block's.
	for size := smallest; len(w.blockSizes) == 0 && size <= smallest*len(w.blocks); size *= 2 {
		b.sizes = append(b.sizes, size)
	}
	for i := 1; i < len(b.sizes); i++ {
		var above []*branch
		for run := range slices.Chunk(level, b.sizes[i]/b.sizes[i-1]) {
			above = append(above, &branch{children: run})
		}
		level = above
	}
	root := &branch{children: level}
	if !root.prune() {
		return Machine{}, errNoNodes
	}
	tree, names := newTree(root)
	return Machine{Network: tree, Hosts: Named(names), Confinement: b}, nil
}

// prune removes the branches that lead to no labelled leaf, and reports whether any is left.
func (b *branch) prune() bool {
	b.children = slices.DeleteFunc(b.children, func(child *branch) bool { return !child.prune() })
	return len(b.children) > 0 || b.label != ""
}

// Allocated returns the machine for a job that has its nodes. Slurm may give it other blocks than
// it would by default, as for --segment, but no nodes that cannot reach each other.
func (m Machine) Allocated() Machine {
	if _, areBlocks := m.Confinement.(blocks); areBlocks {
		m.Confinement = nil
	}
	return m
}
