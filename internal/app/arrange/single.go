package arrange

import (
	"cmp"
	"slices"

	"switchpoint/internal/tuning"
)

// An Option is a layout for one program.
type Option struct {
	tuning.Layout
	Nodes   int     `json:"nodes"`
	Seconds float64 `json:"seconds"`
}

// Single returns the best few layouts of up to so many cores and nodes, the
// quickest first. Nodes are filled alike, so that no two layouts differ only in
// which node is the emptier, and of two as quick the smaller wins.
func Single(seconds func(tuning.Layout) float64, cores, nodes, coresPerNode, count int) (best []Option) {
	for used := 1; used <= min(nodes, cores); used++ {
		for ppn := 1; ppn <= min(coresPerNode, cores/used); ppn++ {
			layout := tuning.Layout{Ranks: used * ppn, PPN: ppn}
			best = append(best, Option{layout, used, seconds(layout)})
		}
		slices.SortStableFunc(best, func(a, b Option) int { return cmp.Compare(a.Seconds, b.Seconds) })
		best = best[:min(len(best), count)]
	}
	return best
}
