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
}

// Layouts returns the layouts to measure, most important first. Ranks or ppns
// may be empty, which leaves that choice to the shape.
func (s Shape) Layouts(ranks, ppns []int) ([]tuning.Layout, error) {
	var layouts []tuning.Layout
	switch {
	case len(ranks) == 0 && len(ppns) == 0:
		layouts = s.filling(s.Cores)
	case len(ranks) == 0:
		for _, ppn := range ppns {
			layouts = append(layouts, s.filling(ppn)...)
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

// filling returns all nodes full; an odd count, where algorithms fall back to
// others; and then halves.
func (s Shape) filling(ppn int) []tuning.Layout {
	full := s.Nodes * ppn
	counts := []int{full, full - 1}
	for nodes := s.Nodes / 2; nodes >= 1; nodes /= 2 {
		counts = append(counts, nodes*ppn)
	}
	for count := ppn / 2; count >= 2; count /= 2 {
		counts = append(counts, count)
	}
	var layouts []tuning.Layout
	for _, count := range counts {
		if count >= 2 {
			layouts = append(layouts, tuning.Packed(count, ppn))
		}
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

// Complete fills in what a launcher would make of a partly known layout on some
// hosts. It fills their slots one by one, unless it deals ranks out to them in turn.
func Complete(layout tuning.Layout, hosts []Host, deals bool) tuning.Layout {
	switch {
	case len(hosts) == 0:
	case layout.Ranks == 0:
		layout.Ranks = layout.PPN * len(hosts)
	case layout.PPN == 0 && (deals || len(hosts) == 1):
		layout.PPN = (layout.Ranks + len(hosts) - 1) / len(hosts)
	case layout.PPN == 0 && hosts[0].Slots > 0:
		layout.PPN = max(hosts[0].Slots, (layout.Ranks+len(hosts)-1)/len(hosts))
	}
	return layout
}
