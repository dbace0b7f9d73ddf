package tuner

import (
	"cmp"
	"maps"
	"slices"

	"switchpoint/internal/fit/choose"
	"switchpoint/internal/tuning"
)

// A job that is served at all counts for servedWorth. The rest depends on how near it is to
// a measured layout, and on how deeply that was searched.
const servedWorth, carriedQuality, unmeasuredQuality, fadePerOctave = 0.6, 0.7, 0.8, 0.25

// A coverage is how well some measured layouts serve a demand whose node-hours add up to 1.
type coverage struct {
	demand  []Demand
	reach   float64
	layouts []Layout
	served  []bool
	quality []float64
}

func newCoverage(plan Plan) coverage {
	demand, total := slices.Clone(plan.Demand), 0.0
	demand = slices.DeleteFunc(demand, func(d Demand) bool { return d.Ranks < 2 || d.PPN < 1 || !(d.NodeHours > 0) })
	if len(demand) == 0 {
		for _, layout := range plan.Layouts {
			demand = append(demand, Demand{Layout: layout, NodeHours: 1})
		}
	}
	for _, d := range demand {
		total += d.NodeHours
	}
	for i := range demand {
		demand[i].NodeHours /= total
	}
	return coverage{demand: demand, reach: plan.Reach, served: make([]bool, len(demand)), quality: make([]float64, len(demand))}
}

// with returns the coverage once a layout has been measured.
func (c coverage) with(layout Layout, depth Depth) coverage {
	layouts, quality := c.layouts, slices.Clone(c.quality)
	if !slices.Contains(layouts, layout) {
		layouts = append(slices.Clip(layouts), layout)
	}
	next := coverage{c.demand, c.reach, layouts, slices.Clone(c.served), quality}
	regions := choose.Regions(outermost(layouts), c.reach)
	for i, d := range c.demand {
		own := 1.0
		if d.Layout != layout {
			own = unmeasuredQuality / (1 + fadePerOctave*octaves(d.Layout, layout))
		}
		if depth == Carried {
			own *= carriedQuality
		}
		next.quality[i] = max(quality[i], own)
		next.served[i] = c.served[i] || d.Layout == layout || slices.ContainsFunc(regions, func(r choose.Region) bool { return r.Holds(d.Layout) })
	}
	return next
}

// outermost returns empty results for the smallest and the two largest layouts of each
// kind. They span the same regions as all do.
func outermost(layouts []Layout) (results []Result) {
	kinds := map[int][]Layout{}
	for _, layout := range layouts {
		kind := layout.PPN * min(layout.Nodes()-1, 1)
		kinds[kind] = append(kinds[kind], layout)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		slices.SortFunc(kinds[kind], Layout.Compare)
		for i, layout := range kinds[kind] {
			if i == 0 || i >= len(kinds[kind])-2 {
				results = append(results, Result{Layout: layout})
			}
		}
	}
	return results
}

// sums returns the share of the node-hours that is served, and their worth.
func (c coverage) sums() (share, worth float64) {
	for i, d := range c.demand {
		if c.served[i] {
			share, worth = share+d.NodeHours, worth+d.NodeHours*(servedWorth+(1-servedWorth)*c.quality[i])
		}
	}
	return share, worth
}

// mostAsked layouts of the demand may be measured besides the plan's.
const mostAsked = 24

// candidates returns the layouts that a flexible plan may measure: its own, those that jobs
// run most, and for their ranks per node the plan's node counts.
func (p Plan) candidates() []Layout {
	asked := slices.DeleteFunc(slices.Clone(p.Demand), func(d Demand) bool { return d.Ranks < 2 || d.PPN < 1 })
	slices.SortStableFunc(asked, func(a, b Demand) int { return cmp.Compare(b.NodeHours, a.NodeHours) })
	all := slices.Clone(p.Layouts)
	add := func(layout Layout) {
		if p.fits(layout) && !slices.Contains(all, layout) {
			all = append(all, layout)
		}
	}
	for _, d := range asked[:min(len(asked), mostAsked)] {
		add(d.Layout)
		for _, rung := range p.Layouts {
			if rung.Nodes() > 1 && d.Nodes() > 1 && rung.Nodes() <= d.Nodes() && 4*rung.Nodes() > d.Nodes() {
				add(tuning.Packed(rung.Nodes()*d.PPN, d.PPN))
			}
		}
	}
	return all
}

// fits reports whether the hosts are known to hold a layout.
func (p Plan) fits(layout Layout) bool {
	return slices.ContainsFunc(p.Layouts, func(l Layout) bool { return layout.Nodes() <= l.Nodes() && layout.PPN <= l.PPN })
}
