package mapping

// An Edge is what two ranks cost for each hop between them.
type Edge struct {
	A, B   int
	Weight float64
}

type arc struct {
	to     int32
	weight float32
}

// A Graph has each vertex's arcs side by side.
type Graph struct {
	starts []int32
	arcs   []arc
}

// NewGraph adds up parallel edges, and leaves out loops.
func NewGraph(vertices int, edges []Edge) Graph {
	lists, heaviest := make([][]arc, vertices), 0.0
	for _, e := range edges {
		heaviest = max(heaviest, e.Weight)
	}
	for _, e := range edges {
		if weight := float32(e.Weight / heaviest); weight > 0 && e.A != e.B {
			lists[e.A], lists[e.B] = append(lists[e.A], arc{int32(e.B), weight}), append(lists[e.B], arc{int32(e.A), weight})
		}
	}
	b := newBuilder(vertices, len(edges))
	for _, list := range lists {
		for _, a := range list {
			b.add(a)
		}
		b.next()
	}
	return b.Graph
}

func (g Graph) size() int { return len(g.starts) - 1 }

func (g Graph) from(v int32) []arc { return g.arcs[g.starts[v]:g.starts[v+1]] }

// A builder makes a graph vertex by vertex.
type builder struct {
	Graph
	// after is one past the place of the last arc to each vertex.
	after []int32
}

func newBuilder(vertices, arcs int) builder {
	return builder{Graph{make([]int32, 1, vertices+1), make([]arc, 0, arcs)}, make([]int32, vertices)}
}

func (b *builder) add(a arc) {
	if i := b.after[a.to]; i > b.starts[len(b.starts)-1] {
		b.arcs[i-1].weight += a.weight
		return
	}
	b.arcs = append(b.arcs, a)
	b.after[a.to] = int32(len(b.arcs))
}

func (b *builder) next() { b.starts = append(b.starts, int32(len(b.arcs))) }
