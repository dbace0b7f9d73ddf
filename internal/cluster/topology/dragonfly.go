package topology

import "slices"

// A Dragonfly joins all routers of a group to each other. The cable to group g
// leaves from router g, counted round the group.
type Dragonfly struct{ Groups, Routers, NodesPerRouter int }

// Nodes implements Network.
func (d Dragonfly) Nodes() int { return d.Groups * d.Routers * d.NodesPerRouter }

// routers returns those on a route, where some may stand twice in a row.
func (d Dragonfly) routers(from, to int) [4]int {
	first, last := from/d.NodesPerRouter, to/d.NodesPerRouter
	here, there := first/d.Routers, last/d.Routers
	if here == there {
		return [4]int{first, first, last, last}
	}
	return [4]int{first, here*d.Routers + there%d.Routers, there*d.Routers + here%d.Routers, last}
}

// Hops implements Network.
func (d Dragonfly) Hops(from, to int) int {
	if from == to {
		return 0
	}
	routers := d.routers(from, to)
	return len(slices.Compact(routers[:])) + 1
}

// FewestHops implements Network.
func (Dragonfly) FewestHops() int { return 2 }

// Route implements Network.
func (d Dragonfly) Route(from, to int) (route []Link) {
	if from == to {
		return nil
	}
	routers := d.routers(from, to)
	for _, router := range slices.Compact(routers[:]) {
		route, from = append(route, Link{From: from, To: d.Nodes() + router}), d.Nodes()+router
	}
	return append(route, Link{From: from, To: to})
}

// Halve implements Network.
func (d Dragonfly) Halve(nodes []int) (first, second []int) {
	slices.Sort(nodes)
	size := 1
	for _, larger := range []int{d.NodesPerRouter, d.NodesPerRouter * d.Routers} {
		if nodes[0]/larger != nodes[len(nodes)-1]/larger {
			size = larger
		}
	}
	return halveGroups(nodes, func(node int) int { return node / size })
}

// Owners implements Network.
func (d Dragonfly) Owners(link Link) []int {
	if node := min(link.From, link.To); node < d.Nodes() {
		return []int{node}
	}
	on := func(end int) []int { return Span((end-d.Nodes())*d.NodesPerRouter, d.NodesPerRouter) }
	return append(on(link.From), on(link.To)...)
}
