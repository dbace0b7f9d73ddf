// Package topology describes how nodes are wired, and how the cores within one
// share caches and sockets. Routes are minimal and fixed; adaptive routing is
// not modelled.
package topology

// A Link is one direction of a cable. Its ends count the nodes first, then the
// switches. Lane tells parallel cables apart.
type Link struct{ From, To, Lane int }

// A Network joins nodes that are numbered from 0.
type Network interface {
	Nodes() int
	Route(from, to int) []Link
	// Hops is the length of the route, found without making it.
	Hops(from, to int) int
	// FewestHops part two nodes.
	FewestHops() int
	// Halve cuts two or more nodes into two compact parts, and may reorder them.
	Halve(nodes []int) (first, second []int)
	// Owners are the nodes that a link is there for. A job that holds them all
	// has the link to itself, as long as other jobs keep to their own.
	Owners(Link) []int
}

// halveGroups cuts sorted nodes at the change of group that is nearest the middle.
func halveGroups(nodes []int, group func(node int) int) (first, second []int) {
	middle, cut := len(nodes)/2, 0
	for i := 1; i < len(nodes); i++ {
		if group(nodes[i]) != group(nodes[i-1]) && (cut == 0 || max(i-middle, middle-i) < max(cut-middle, middle-cut)) {
			cut = i
		}
	}
	return nodes[:cut], nodes[cut:]
}

// Span returns count numbers from first on.
func Span(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
