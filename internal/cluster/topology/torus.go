package topology

import (
	"cmp"
	"math"
	"slices"
)

// maxDimensions is that of the Angara interconnect.
const maxDimensions = 4

// A Point is a place in a torus.
type Point [maxDimensions]float64

// A Torus has its first dimension vary fastest along the nodes' numbers.
type Torus struct {
	Sizes []int
	at    [][maxDimensions]int32
}

func newTorus(sizes []int) Torus {
	t := Torus{sizes, make([][maxDimensions]int32, product(sizes))}
	for node := range t.at {
		for d, rest := 0, node; d < len(sizes); d, rest = d+1, rest/sizes[d] {
			t.at[node][d] = int32(rest % sizes[d])
		}
	}
	return t
}

// Nodes implements Network.
func (t Torus) Nodes() int { return len(t.at) }

// Hops implements Network.
func (t Torus) Hops(from, to int) (hops int) {
	a, b := &t.at[from], &t.at[to]
	for d, size := range t.Sizes {
		apart := int(max(a[d]-b[d], b[d]-a[d]))
		hops += min(apart, size-apart)
	}
	return hops
}

// FewestHops implements Network.
func (Torus) FewestHops() int { return 1 }

// Route implements Network. It goes through the dimensions in order. On a tie it
// goes forwards, but for the way from the middle to 0, as SimGrid does.
func (t Torus) Route(from, to int) (route []Link) {
	stride := 1
	for d, size := range t.Sizes {
		step := 1
		if ahead := (int(t.at[to][d]-t.at[from][d]) + size) % size; 2*ahead > size || 2*ahead == size && t.at[to][d] == 0 {
			step = size - 1
		}
		for t.at[from][d] != t.at[to][d] {
			here := int(t.at[from][d])
			next := from + ((here+step)%size-here)*stride
			route, from = append(route, Link{From: from, To: next}), next
		}
		stride *= size
	}
	return route
}

// Owners implements Network.
func (Torus) Owners(link Link) []int { return []int{link.From, link.To} }

// arc returns the shortest stretch of a ring that holds some nodes.
func (t Torus) arc(nodes []int, d int) (start, length int) {
	taken := make([]int, len(nodes))
	for i, node := range nodes {
		taken[i] = int(t.at[node][d])
	}
	slices.Sort(taken)
	start, length = taken[0], taken[len(taken)-1]-taken[0]+1
	for i := 1; i < len(taken); i++ {
		if around := t.Sizes[d] - (taken[i] - taken[i-1]) + 1; around < length {
			start, length = taken[i], around
		}
	}
	return start, length
}

func (t Torus) along(node, d, start int) int {
	return (int(t.at[node][d]) - start + t.Sizes[d]) % t.Sizes[d]
}

// Halve implements Network. It cuts across the longest side.
func (t Torus) Halve(nodes []int) (first, second []int) {
	var longest, start, length int
	for d := range t.Sizes {
		if s, l := t.arc(nodes, d); l >= length {
			longest, start, length = d, s, l
		}
	}
	plane := func(node int) int { return t.along(node, longest, start) }
	slices.SortFunc(nodes, func(a, b int) int { return cmp.Or(plane(a)-plane(b), a-b) })
	return halveGroups(nodes, plane)
}

// Centre returns the middle of some nodes.
func (t Torus) Centre(nodes []int) (centre Point) {
	for d, size := range t.Sizes {
		start, _ := t.arc(nodes, d)
		sum := 0
		for _, node := range nodes {
			sum += t.along(node, d, start)
		}
		centre[d] = math.Mod(float64(start)+float64(sum)/float64(len(nodes)), float64(size))
	}
	return centre
}

// Apart returns the distance between points, with or without the links that close the rings.
func (t Torus) Apart(a, b Point, closed bool) (distance float64) {
	for d, size := range t.Sizes {
		apart := math.Abs(a[d] - b[d])
		if closed {
			apart = min(apart, float64(size)-apart)
		}
		distance += apart
	}
	return distance
}

func product(numbers []int) int {
	result := 1
	for _, n := range numbers {
		result *= n
	}
	return result
}
