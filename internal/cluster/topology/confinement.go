package topology

import (
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
)

// A Confinement keeps each job to a part of a machine.
type Confinement interface {
	// parts returns the sets of free nodes that a job of so many nodes may take its own from.
	parts(free []int, nodes int) [][]int
	// explain names the kind of part, for a job that fits none.
	explain(nodes int) string
}

// Rooms returns the sets of some free nodes that can each hold a job. All are sorted. The error names the largest, if none can.
func (m Machine) Rooms(free []int, ranks int) (rooms [][]int, err error) {
	cores := func(nodes []int) (sum int) {
		for _, node := range nodes {
			sum += m.Hosts[node].Slots
		}
		return sum
	}
	if cores(free) < ranks {
		return nil, fmt.Errorf("there are %d ranks and only %d cores: give a larger topology, or more of its nodes", ranks, cores(free))
	} else if m.Confinement == nil {
		return [][]int{free}, nil
	}
	smallest := slices.MinFunc(free, func(a, b int) int { return m.Hosts[a].Slots - m.Hosts[b].Slots })
	nodes := (ranks + m.Hosts[smallest].Slots - 1) / m.Hosts[smallest].Slots
	var largest []int
	for _, part := range m.Confinement.parts(free, nodes) {
		if cores(part) >= ranks {
			rooms = append(rooms, part)
		} else if cores(part) > cores(largest) {
			largest = part
		}
	}
	if rooms == nil {
		return nil, fmt.Errorf("%d ranks do not fit %s: the largest%s has %d free cores, on %.200s. Give fewer ranks, or more nodes",
			ranks, m.Confinement.explain(nodes), m.nameOf(largest), cores(largest), cluster.Compress(m.Names(largest)))
	}
	return rooms, nil
}

// nameOf returns the name of the island that some nodes are on, set off by commas.
func (m Machine) nameOf(nodes []int) string {
	all, _ := m.Confinement.(islands)
	for _, i := range all {
		if len(i.of(nodes)) == len(nodes) {
			return ", " + i.name + ","
		}
	}
	return ""
}

// An island is the nodes below a switch that has none above it. Islands may overlap.
type island struct {
	name  string
	nodes []int
}

func (i island) of(free []int) []int {
	return slices.DeleteFunc(slices.Clone(i.nodes), func(node int) bool { _, isFree := slices.BinarySearch(free, node); return !isFree })
}

type islands []island

func (all islands) parts(free []int, _ int) (parts [][]int) {
	for _, i := range all {
		parts = append(parts, i.of(free))
	}
	return parts
}

func (islands) explain(int) string { return "one island, and there is no path between islands" }

// blocks are those of Slurm's topology/block. Runs of them make up the larger ones.
type blocks struct {
	// of gives each node's base block.
	of []int
	// sizes ascend, in nodes. The first is a base block's.
	sizes []int
}

// level returns the index of the smallest size that holds a job, or the count of sizes.
func (b blocks) level(nodes int) int {
	level, _ := slices.BinarySearch(b.sizes, nodes)
	return level
}

// split returns some nodes by their blocks of a level. Above the highest, all are in one.
func (b blocks) split(nodes []int, level int) (parts [][]int) {
	if level == len(b.sizes) {
		return [][]int{nodes}
	}
	run := b.sizes[level] / b.sizes[0]
	for first, i := 0, 1; i <= len(nodes); i++ {
		if i == len(nodes) || b.of[nodes[i]]/run != b.of[nodes[first]]/run {
			parts, first = append(parts, nodes[first:i:i]), i
		}
	}
	return parts
}

// As in Slurm, a job lies within one block of the smallest size that holds it, and on as few as can be of the next smaller.
func (b blocks) parts(free []int, nodes int) (parts [][]int) {
	level := b.level(nodes)
	for _, part := range b.split(free, level) {
		if level > 0 {
			lower, size := b.split(part, level-1), b.sizes[level-1]
			slices.SortStableFunc(lower, func(x, y []int) int { return len(y) - len(x) })
			part = slices.Concat(lower[:min(len(lower), (nodes+size-1)/size)]...)
			slices.Sort(part)
		}
		parts = append(parts, part)
	}
	return parts
}

func (b blocks) explain(nodes int) string {
	if level := b.level(nodes); level < len(b.sizes) {
		return fmt.Sprintf("one block of %d nodes, as Slurm would have them", b.sizes[level])
	}
	size := b.sizes[len(b.sizes)-1]
	return fmt.Sprintf("%d blocks of %d nodes, as Slurm would have them", (nodes+size-1)/size, size)
}
