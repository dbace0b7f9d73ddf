package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"switchpoint/internal/tuning/profile"
)

// A graph is traffic that is the same both ways, with each pair once.
type graph struct {
	name  string
	ranks int
	flows []profile.Flow
}

// stencil joins the neighbours in a grid, with or without its opposite faces.
func stencil(periodic bool, sizes ...int) graph {
	g := graph{name: "stencil " + strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x"), ranks: 1}
	for _, size := range sizes {
		g.ranks *= size
	}
	if periodic {
		g.name = "periodic " + g.name
	}
	for rank := range g.ranks {
		stride := 1
		for _, size := range sizes {
			if at := rank / stride % size; at+1 < size || periodic && size > 2 {
				g.flows = append(g.flows, profile.Flow{Src: rank, Dst: rank + ((at+1)%size-at)*stride, Bytes: 1, Messages: 1})
			}
			stride *= size
		}
	}
	return g
}

// geometric joins random points of a square or a cube that are near, to about 8 each.
func geometric(random *rand.Rand, ranks, dimensions int) graph {
	g, points := graph{name: fmt.Sprintf("geometric %dD, %d", dimensions, ranks), ranks: ranks}, make([][]float64, ranks)
	radius := math.Pow(9/float64(ranks)/(math.Pi*float64(dimensions+1)/3), 1/float64(dimensions))
	for i := range points {
		for range dimensions {
			points[i] = append(points[i], random.Float64())
		}
		for j := range i {
			if floats.Distance(points[i], points[j], 2) < radius {
				g.flows = append(g.flows, profile.Flow{Src: j, Dst: i, Bytes: 1, Messages: 1})
			}
		}
	}
	return g
}

// ofProfile scales the bytes, since Scotch adds weights up in 32 bits.
func ofProfile(p profile.Profile) graph {
	pairs, heaviest := map[[2]int]int64{}, int64(1)
	for _, f := range p.Traffic {
		if ends := [2]int{min(f.Src, f.Dst), max(f.Src, f.Dst)}; f.Src != f.Dst {
			pairs[ends] += f.Bytes
			heaviest = max(heaviest, pairs[ends])
		}
	}
	g := graph{name: fmt.Sprintf("%s, %d", p.Name, p.Ranks), ranks: p.Ranks}
	for ends, bytes := range pairs {
		g.flows = append(g.flows, profile.Flow{Src: ends[0], Dst: ends[1], Bytes: max(1000*bytes/heaviest, 1), Messages: 1})
	}
	slices.SortFunc(g.flows, profile.Flow.Compare)
	return g
}

func (g graph) shuffled(random *rand.Rand) graph {
	label := random.Perm(g.ranks)
	g.flows = slices.Clone(g.flows)
	for i, f := range g.flows {
		g.flows[i].Src, g.flows[i].Dst = label[f.Src], label[f.Dst]
	}
	return g
}

// exchanged has messages of a size go both ways.
func (g graph) exchanged(bytes int64) graph {
	pairs := g.flows
	g.flows = nil
	for _, f := range pairs {
		g.flows = append(g.flows, profile.Flow{Src: f.Src, Dst: f.Dst, Bytes: bytes, Messages: 1}, profile.Flow{Src: f.Dst, Dst: f.Src, Bytes: bytes, Messages: 1})
	}
	return g
}

func (g graph) write(folder string) (path string, err error) {
	var text strings.Builder
	for _, f := range g.flows {
		fmt.Fprintf(&text, "%d,%d,%d,%d\n", f.Src, f.Dst, f.Bytes, f.Messages)
	}
	path = filepath.Join(folder, g.name+".csv")
	return path, os.WriteFile(path, []byte(text.String()), 0o644)
}

// forScotch writes Scotch's source graph, with weights on the edges.
func (g graph) forScotch() string {
	lists := make([][]string, g.ranks)
	for _, f := range g.flows {
		lists[f.Src], lists[f.Dst] = append(lists[f.Src], fmt.Sprint(f.Bytes, f.Dst)), append(lists[f.Dst], fmt.Sprint(f.Bytes, f.Src))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "0\n%d %d\n0 010\n", g.ranks, 2*len(g.flows))
	for _, list := range lists {
		fmt.Fprintln(&text, len(list), strings.Join(list, " "))
	}
	return text.String()
}
