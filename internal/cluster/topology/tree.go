package topology

import "slices"

// A Tree has nodes, or cores, for leaves. They are numbered from left to right.
type Tree struct {
	leaves int
	// Vertices are the leaves, then the switches.
	Vertices []Vertex
}

// A Vertex is a leaf or a switch.
type Vertex struct {
	// Parent is -1 at the root. Lanes is the number of cables to it.
	Parent, Lanes int
	// The leaves below are first to end, less 1.
	first, end int
}

// A branch is a tree as it is read. One without children is a leaf.
type branch struct {
	children []*branch
	lanes    int
	// label is a leaf's.
	label string
}

// newTree also returns the leaves' labels.
func newTree(root *branch) (t Tree, labels []string) {
	var count func(*branch)
	count = func(b *branch) {
		if len(b.children) == 0 {
			labels = append(labels, b.label)
		}
		for _, child := range b.children {
			count(child)
		}
	}
	count(root)
	t = Tree{len(labels), make([]Vertex, len(labels))}
	next := 0
	var add func(b *branch, parent int)
	add = func(b *branch, parent int) {
		self, first := next, next
		if len(b.children) == 0 {
			next++
		} else {
			self, t.Vertices = len(t.Vertices), append(t.Vertices, Vertex{})
		}
		for _, child := range b.children {
			add(child, self)
		}
		t.Vertices[self] = Vertex{parent, max(b.lanes, 1), first, next}
	}
	add(root, -1)
	return t, labels
}

// regularTree has fanOut[0] branches at its root, and so on down. In a fat one
// each switch has a cable up for every leaf below it.
func regularTree(fanOut []int, fat bool) Tree {
	b, leaves := &branch{}, 1
	for _, children := range slices.Backward(fanOut) {
		if b, leaves = (&branch{children: slices.Repeat([]*branch{b}, children)}), leaves*children; fat {
			b.lanes = leaves
		}
	}
	t, _ := newTree(b)
	return t
}

// flat returns some leaves under one switch.
func flat(leaves int) Tree { return regularTree([]int{leaves}, false) }

// IsFlat reports whether all leaves are equally far apart.
func (t Tree) IsFlat() bool {
	return !slices.ContainsFunc(t.Vertices[:t.leaves], func(v Vertex) bool { return v.Parent != t.Vertices[0].Parent })
}

// Nodes implements Network.
func (t Tree) Nodes() int { return t.leaves }

// climb goes up from a leaf until another is below.
func (t Tree) climb(from, to int) (top, steps int) {
	for top = from; to < t.Vertices[top].first || to >= t.Vertices[top].end; top = t.Vertices[top].Parent {
		steps++
	}
	return top, steps
}

// Hops implements Network.
func (t Tree) Hops(from, to int) int {
	_, up := t.climb(from, to)
	_, down := t.climb(to, from)
	return up + down
}

// FewestHops implements Network.
func (Tree) FewestHops() int { return 2 }

// Route implements Network. The destination picks the lane, as in d-mod-k routing.
func (t Tree) Route(from, to int) (route []Link) {
	top, _ := t.climb(from, to)
	for v := from; v != top; v = t.Vertices[v].Parent {
		route = append(route, Link{v, t.Vertices[v].Parent, to % t.Vertices[v].Lanes})
	}
	turn := len(route)
	for v := to; v != top; v = t.Vertices[v].Parent {
		route = slices.Insert(route, turn, Link{t.Vertices[v].Parent, v, to % t.Vertices[v].Lanes})
	}
	return route
}

// Halve implements Network.
func (t Tree) Halve(nodes []int) (first, second []int) {
	slices.Sort(nodes)
	top, _ := t.climb(nodes[0], nodes[len(nodes)-1])
	return halveGroups(nodes, func(v int) int {
		for t.Vertices[v].Parent != top {
			v = t.Vertices[v].Parent
		}
		return v
	})
}

// Owners implements Network.
func (t Tree) Owners(link Link) []int {
	lower := t.Vertices[link.To]
	if t.Vertices[link.From].Parent == link.To {
		lower = t.Vertices[link.From]
	}
	return Span(lower.first, lower.end-lower.first)
}
