package cluster

import (
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/tuning"
)

// A Shape is a partition of like nodes.
type Shape struct {
	Nodes int
	// Cores is how many ranks a node takes without being oversubscribed.
	Cores int
	// Sockets is how many a node has, or 0 if that is not known.
	Sockets int
}

// Layouts returns the layouts to choose from. Ranks or ppns may be empty, which
// leaves that choice to the shape. With neither, all nodes full come first.
func (s Shape) Layouts(ranks, ppns []int) ([]tuning.Layout, error) {
	var layouts []tuning.Layout
	switch {
	case len(ranks) == 0 && len(ppns) == 0:
		layouts = append(s.ladder(s.Cores), withinNode(s.Cores)...)
		if 1 < s.Sockets && s.Sockets < s.Cores {
			layouts = append(layouts, s.ladder(s.Sockets)...)
		}
		layouts = append(layouts, s.ladder(1)...)
	case len(ranks) == 0:
		for _, ppn := range ppns {
			layouts = slices.Concat(layouts, s.ladder(ppn), withinNode(ppn))
		}
	case len(ppns) == 0:
		for _, count := range ranks {
			layouts = append(layouts, tuning.Packed(count, max(s.Cores, (count+s.Nodes-1)/s.Nodes)))
		}
	default:
		for _, count := range ranks {
			fitting := slices.DeleteFunc(slices.Clone(ppns), func(ppn int) bool { return count > ppn*s.Nodes })
			if len(fitting) == 0 {
				return nil, fmt.Errorf("%d ranks at %d per node need more than the %d hosts that there are: "+
					"lower --ranks, raise --ppn or add hosts with --hostfile", count, slices.Max(ppns), s.Nodes)
			}
			for _, ppn := range fitting {
				layouts = append(layouts, tuning.Packed(count, ppn))
			}
		}
	}
	if len(layouts) == 0 {
		return nil, errors.New("only one rank fits, and it has nobody to talk to: " +
			"add hosts with --hostfile, or oversubscribe with --ranks 2")
	}
	var distinct []tuning.Layout
	for _, layout := range layouts {
		if !slices.Contains(distinct, layout) {
			distinct = append(distinct, layout)
		}
	}
	return distinct, nil
}

// NodesFor returns how many nodes some rank counts need. Ppns may be empty.
func (s Shape) NodesFor(ranks, ppns []int) int {
	if len(ranks) == 0 {
		return 0
	}
	ppn := s.Cores
	if len(ppns) > 0 {
		ppn = slices.Max(ppns)
	}
	needed := tuning.Packed(slices.Max(ranks), ppn).Nodes()
	// Thinner layouts take more, where there are more.
	for _, count := range ranks {
		for _, ppn := range ppns {
			if nodes := tuning.Packed(count, ppn).Nodes(); nodes <= s.Nodes {
				needed = max(needed, nodes)
			}
		}
	}
	return needed
}

// ladder returns ppn ranks on each of all nodes, and then on fewer: ... 12, 8, 6, 4, 3, 2, 1.
// Every other count is no power of two, where many algorithms take another path.
func (s Shape) ladder(ppn int) (layouts []tuning.Layout) {
	counts := []int{s.Nodes}
	for power := 1; power < s.Nodes; power *= 2 {
		counts = append(counts, power, min(power+power/2, s.Nodes))
	}
	slices.Sort(counts)
	for _, nodes := range slices.Backward(slices.Compact(counts)) {
		if nodes*ppn >= 2 {
			layouts = append(layouts, tuning.Packed(nodes*ppn, ppn))
		}
	}
	return layouts
}

// withinNode returns the parts of a node: one rank fewer than ppn, for an odd count, and then halves.
func withinNode(ppn int) (layouts []tuning.Layout) {
	if ppn > 2 {
		layouts = append(layouts, tuning.Packed(ppn-1, ppn))
	}
	for count := ppn / 2; count >= 2; count /= 2 {
		layouts = append(layouts, tuning.Packed(count, ppn))
	}
	return layouts
}

// Assign returns the hosts that a layout takes, each with its share of ranks.
func Assign(hosts []Host, layout tuning.Layout) []Host {
	assigned := slices.Clone(hosts[:layout.Nodes()])
	for i := range assigned {
		assigned[i].Slots = min(layout.PPN, layout.Ranks-i*layout.PPN)
	}
	return assigned
}

// Complete fills in a partly known layout for ranks that fill the slots of some hosts one by one.
func Complete(layout tuning.Layout, hosts []Host) tuning.Layout {
	switch {
	case len(hosts) == 0:
	case layout.Ranks == 0:
		layout.Ranks = layout.PPN * len(hosts)
	case layout.PPN == 0 && len(hosts) == 1:
		layout.PPN = layout.Ranks
	case layout.PPN == 0 && hosts[0].Slots > 0:
		layout.PPN = (layout.Ranks + len(hosts) - 1) / len(hosts)
		for i, left := 0, layout.Ranks; i < len(hosts) && left > 0; i, left = i+1, left-hosts[i].Slots {
			layout.PPN = max(layout.PPN, hosts[i].Slots)
		}
	}
	return layout
}
