package tuner

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"switchpoint/internal/fit/choose"
	"switchpoint/internal/tuning"
)

// A job that is served at all counts for servedWorth. The rest depends on how deeply its layout was
// searched, or those on both sides of it and how far they are. Beyond them it gets less.
const servedWorth, betweenQuality, beyondQuality, fadePerOctave = 0.5, 0.9, 0.6, 0.1

// quality is roughly the share of a search's gain that a visit gets.
var quality = map[Depth]float64{LimitsOnly: 0.2, Carried: 0.7, Searched: 1}

// pairRulesShare of the usual gain of rules is to be had on two ranks, where most algorithms do the same.
const pairRulesShare = 0.2

func qualityOn(layout Layout, depth Depth) float64 {
	if layout.Ranks == 2 {
		return 1 - pairRulesShare*(1-quality[depth])
	}
	return quality[depth]
}

// A coverage is how well some measured layouts serve a demand whose node-hours add up to 1. The largest come first.
type coverage struct {
	demand  []Demand
	reach   float64
	layouts []Layout
	// served and sides are the demand's. The sides are the nearest layouts on no more nodes, and on no fewer.
	served []bool
	sides  [][2]side
}

type side struct{ octaves, quality float64 }

func newCoverage(plan Plan) coverage {
	demand, total := slices.Clone(plan.Demand), 0.0
	demand = slices.DeleteFunc(demand, func(d Demand) bool { return d.Ranks < 2 || d.PPN < 1 || !(d.NodeHours > 0) })
	if len(demand) == 0 {
		for _, layout := range plan.Layouts {
			demand = append(demand, Demand{Layout: layout, NodeHours: 1})
		}
	}
	slices.SortStableFunc(demand, func(a, b Demand) int { return cmp.Compare(b.NodeHours, a.NodeHours) })
	for _, d := range demand {
		total += d.NodeHours
	}
	for i := range demand {
		demand[i].NodeHours /= total
	}
	sides := slices.Repeat([][2]side{{{octaves: math.Inf(1)}, {octaves: math.Inf(1)}}}, len(demand))
	return coverage{demand: demand, reach: plan.Reach, served: make([]bool, len(demand)), sides: sides}
}

// with returns the coverage once a layout has been measured.
func (c coverage) with(layout Layout, depth Depth) coverage {
	next := coverage{c.demand, c.reach, c.layouts, slices.Clone(c.served), slices.Clone(c.sides)}
	var regions []choose.Region
	if !slices.Contains(c.layouts, layout) {
		if next.layouts = append(slices.Clip(c.layouts), layout); !c.surrounds(layout) {
			regions = choose.Regions(outermost(next.layouts), c.reach)
		}
	}
	for i, d := range c.demand {
		next.served[i] = c.served[i] || d.Layout == layout || slices.ContainsFunc(regions, func(r choose.Region) bool { return r.Holds(d.Layout) })
		distance, order := octaves(d.Layout, layout), cmp.Or(cmp.Compare(layout.Nodes(), d.Nodes()), layout.Compare(d.Layout))
		for j, isOnSide := range []bool{order <= 0, order >= 0} {
			if isOnSide && distance <= c.sides[i][j].octaves {
				next.sides[i][j] = side{distance, qualityOn(layout, depth)}
			}
		}
	}
	return next
}

// surrounds reports whether a layout lies between two of its kind, and so would add no region.
func (c coverage) surrounds(layout Layout) bool {
	has := func(side int) bool {
		return slices.ContainsFunc(c.layouts, func(l Layout) bool { return kindOf(l) == kindOf(layout) && l.Compare(layout) == side })
	}
	return has(-1) && has(1)
}

// kindOf returns a layout's ranks per node, or 0 within one node.
func kindOf(layout Layout) int { return layout.PPN * min(layout.Nodes()-1, 1) }

// outermost returns empty results for the smallest and the two largest layouts of each
// kind. They span the same regions as all do.
func outermost(layouts []Layout) (results []Result) {
	kinds := map[int][]Layout{}
	for _, layout := range layouts {
		kinds[kindOf(layout)] = append(kinds[kindOf(layout)], layout)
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
		if !c.served[i] {
			continue
		}
		below, above := c.sides[i][0], c.sides[i][1]
		own := below.quality
		if math.IsInf(above.octaves, 1) {
			own *= beyondQuality
		} else if below.octaves > 0 {
			own = betweenQuality * min(own, above.quality) / (1 + fadePerOctave*(below.octaves+above.octaves))
		}
		share, worth = share+d.NodeHours, worth+d.NodeHours*(servedWorth+(1-servedWorth)*own)
	}
	return share, worth
}

// mostAsked layouts of the demand may be measured besides the plan's, and as many of those that are unserved.
const mostAsked = 16

// candidates returns the layouts that a flexible plan may measure: its own, those that jobs
// run most, and for their ranks per node the plan's node counts.
func (c coverage) candidates(p Plan) []Layout {
	asked := slices.Clone(c.demand[:min(len(c.demand), mostAsked)])
	for i, d := range c.demand {
		if i >= mostAsked && !c.served[i] && p.fits(d.Layout) && len(asked) < 2*mostAsked {
			asked = append(asked, d)
		}
	}
	all := slices.Clone(p.Layouts)
	add := func(layout Layout) {
		if p.fits(layout) && !slices.Contains(all, layout) {
			all = append(all, layout)
		}
	}
	for _, d := range asked {
		add(d.Layout)
		for _, planned := range p.Layouts {
			if planned.Nodes() > 1 && d.Nodes() > 1 && planned.Nodes() <= d.Nodes() && 4*planned.Nodes() > d.Nodes() {
				add(tuning.Packed(planned.Nodes()*d.PPN, d.PPN))
			}
		}
	}
	return all
}

// fits reports whether the hosts are known to hold a layout.
func (p Plan) fits(layout Layout) bool {
	return slices.ContainsFunc(p.Layouts, func(l Layout) bool { return layout.Nodes() <= l.Nodes() && layout.PPN <= l.PPN })
}
