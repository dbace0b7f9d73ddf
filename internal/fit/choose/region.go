package choose

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// peerMemory is the most that a node may need, beyond the measured layouts, if each of
// its ranks holds an eager message and full buffers for every other rank.
const peerMemory = 16 << 30

// A Region is layouts between or beyond the measured ones that share their files.
type Region struct {
	tuning.Extent
	// Results are those that the files are made from. Across ranks per node they are two families.
	Results []tuning.Result
}

// Regions returns all that some results can serve, up to reach times the nodes of the largest.
func Regions(results []tuning.Result, reach float64) (regions []Region) {
	var thinner [][]tuning.Result
	for _, ppn := range PPNs(results) {
		family := witnessesOf(results, ppn)
		regions = append(regions, along(family, ppn, reach)...)
		if fuller := onSeveralNodes(family); len(fuller) > 0 {
			regions, thinner = append(regions, across(thinner, fuller)...), append(thinner, fuller)
		}
	}
	return regions
}

// PPNs returns the ranks per node of the families among some results. Layouts of
// one node belong to any family with fuller nodes, and start none of their own.
func PPNs(results []tuning.Result) (ppns []int) {
	for _, result := range results {
		if result.Nodes() > 1 || !slices.ContainsFunc(results, func(r tuning.Result) bool { return r.PPN > result.PPN }) {
			ppns = append(ppns, result.PPN)
		}
	}
	slices.Sort(ppns)
	return slices.Compact(ppns)
}

// witnessesOf returns those of a family that its merged files are made from.
func witnessesOf(results []tuning.Result, ppn int) []tuning.Result {
	return withoutStragglers(wide(Family(results, ppn)))
}

// withoutStragglers leaves out a result that still has other settings than both its neighbours
// share. It would cost them the sizes that the difference moves. One that kept a default stays.
func withoutStragglers(family []tuning.Result) (kept []tuning.Result) {
	for i, result := range family {
		if i == 0 || i == len(family)-1 || isUniform(family[i-1], result) || !isUniform(family[i-1], family[i+1]) ||
			len(commonSettings(family[i-1:i+2], collectives.Fast)) < len(family[i+1].Level(collectives.Fast).Settings()) {
			kept = append(kept, result)
		}
	}
	return kept
}

// isUniform reports whether some results were all measured under the settings that they can share.
func isUniform(results ...tuning.Result) bool {
	common := commonSettings(results, collectives.Fast)
	return !slices.ContainsFunc(results, func(r tuning.Result) bool {
		return len(r.Level(collectives.Fast).Settings().Without(common...)) > 0
	})
}

// wide leaves out the results of narrow sweeps, which would take from the layouts
// around them what two wider ones support. Memory's caps make no result narrow.
func wide(family []tuning.Result) (kept []tuning.Result) {
	for i := range family {
		wider := 0
		for j := range family {
			if family[i].Scope.IsNarrower(family[j].Scope) {
				wider++
			}
		}
		if wider < 2 {
			kept = append(kept, family[i])
		}
	}
	return kept
}

func onSeveralNodes(family []tuning.Result) []tuning.Result {
	return slices.DeleteFunc(slices.Clone(family), func(r tuning.Result) bool { return r.Nodes() == 1 })
}

// along returns a family's regions. One file has one value of each knob, so a new
// region starts where a setting begins or ceases to hold, or to be the same.
func along(family []tuning.Result, ppn int, reach float64) (regions []Region) {
	for first := 0; first < len(family)-1; {
		last := first + 1
		for last+1 < len(family) && sharesSettings(family[first:last+2]) &&
			(isUniform(family[first:last+2]...) || !isUniform(family[first:last+1]...) && !isUniform(family[last:last+2]...)) {
			last++
		}
		extent := tuning.Extent{MinRanks: family[first].Ranks, MaxRanks: family[last].Ranks, PPN: ppn}
		regions, first = append(regions, Region{extent, family[first : last+1]}), last
	}
	if len(onSeveralNodes(family)) < 2 {
		return regions
	}
	top := &regions[len(regions)-1]
	largest := family[len(family)-1]
	beyond := tuning.Extent{MinRanks: largest.Ranks + 1, MaxRanks: int(reach*float64(largest.Nodes())) * ppn, PPN: ppn, MeasuredRanks: largest.Ranks}
	switch {
	case reach <= 1 || beyond.MaxRanks < beyond.MinRanks:
	case memoryPerPeer(commonSettings(top.Results, collectives.Fast))*beyond.MaxRanks*ppn > peerMemory:
		regions = append(regions, Region{beyond, family[len(family)-2:]})
	default:
		top.MaxRanks, top.MeasuredRanks = beyond.MaxRanks, beyond.MeasuredRanks
	}
	return regions
}

// memoryPerPeer returns what some settings may take for each rank on another node.
func memoryPerPeer(settings tuning.Settings) (bytes int) {
	for _, setting := range settings {
		if setting.Transport != protocols.SharedMemory {
			bytes += setting.Memory
		}
	}
	return bytes
}

// sharesSettings reports whether some results together keep every setting that two neighbours among them share.
func sharesSettings(family []tuning.Result) bool {
	common := commonSettings(family, collectives.Fast)
	for i := 1; i < len(family); i++ {
		for _, own := range commonSettings(family[i-1:i+1], collectives.Fast) {
			if _, isKept := common.Named(own.Name); !isKept {
				return false
			}
		}
	}
	return true
}

// across returns the regions below a family in ranks per node. At each of its node counts they
// reach to the fullest of some thinner families that spans that count too.
func across(thinner [][]tuning.Result, fuller []tuning.Result) (regions []Region) {
	span := func(family []tuning.Result) band { return band{family[0].Nodes(), family[len(family)-1].Nodes()} }
	open := []band{span(fuller)}
	for _, family := range slices.Backward(thinner) {
		var left []band
		for _, nodes := range open {
			both := band{max(nodes.low, span(family).low), min(nodes.high, span(family).high)}
			if both.low > both.high {
				left = append(left, nodes)
				continue
			}
			left = append(left, band{nodes.low, both.low - 1}, band{both.high + 1, nodes.high})
			e := tuning.Extent{MinPPN: family[0].PPN + 1, PPN: fuller[0].PPN - 1, MinNodes: both.low, MaxNodes: both.high}
			if e.MinRanks, e.MaxRanks = (e.MinNodes-1)*e.MinPPN+1, e.MaxNodes*e.PPN; e.MinPPN <= e.PPN {
				regions = append(regions, Region{e, slices.Concat(
					around(family, tuning.Layout.Nodes, both.low, both.high), around(fuller, tuning.Layout.Nodes, both.low, both.high))})
			}
		}
		open = left
	}
	return regions
}

// around returns the fewest of a family's results that span a range of some measure, as far as any do.
func around(family []tuning.Result, measure func(tuning.Layout) int, low, high int) []tuning.Result {
	first, last := 0, len(family)-1
	for first < last && measure(family[first+1].Layout) <= low {
		first++
	}
	for last > first && measure(family[last-1].Layout) >= high {
		last--
	}
	return family[first : last+1]
}

// Merge returns the region's choices at one level.
func (r Region) Merge(safety collectives.Safety, vet Vet) (merged Merged) {
	switch {
	case r.MinPPN > 0:
		return r.mergeAcross(safety, vet)
	case r.MinRanks <= r.Results[0].Ranks:
		merged = Merge(r.Results, safety, vet)
	}
	for ranks := r.MeasuredRanks + 1; r.MeasuredRanks > 0 && ranks <= r.MaxRanks; {
		in := newExtrapolation(r.Results, bandOf(ranks, r.MeasuredRanks, r.MaxRanks+1), safety, vet)
		merged.Blocks, ranks = append(merged.Blocks, in.blockUnder(merged.Settings(), r.PPN)), in.high+1
	}
	return merged
}

// mergeAcross asks, for each band, every result on which a job of that many ranks may lie.
func (r Region) mergeAcross(safety collectives.Safety, vet Vet) Merged {
	merged := NewMerged(commonSettings(r.Results, safety), nil)
	for ranks := r.MinRanks; ranks <= r.MaxRanks; {
		in := interpolation{band: bandOf(ranks, r.MinRanks-1, r.MaxRanks+1), safety: safety, vet: vet}
		fewest, most := tuning.Packed(in.low, r.PPN).Nodes(), tuning.Packed(in.high, r.MinPPN).Nodes()
		for _, ppn := range []int{r.PPN + 1, r.MinPPN - 1} {
			in.witnesses = append(in.witnesses, around(Family(r.Results, ppn), tuning.Layout.Nodes, fewest, most)...)
		}
		merged.Blocks, ranks = append(merged.Blocks, in.blockUnder(merged.Settings(), r.MinPPN)), in.high+1
	}
	return merged
}

// Unmeasured returns a layout of the region in each gap between its results, and the first beyond them.
func (r Region) Unmeasured() (layouts []tuning.Layout) {
	if r.MinPPN > 0 {
		ppn := int(tuning.Blend(float64(r.MinPPN), float64(r.PPN), 0.5))
		for nodes := r.MinNodes; nodes <= r.MaxNodes; nodes *= 2 {
			layouts = append(layouts, tuning.Packed(nodes*ppn, ppn))
		}
		return layouts
	}
	for i := 1; i < len(r.Results); i++ {
		if low, high := r.Results[i-1].Ranks, r.Results[i].Ranks; high-low > 1 && low >= r.MinRanks {
			layouts = append(layouts, tuning.Packed(max(int(tuning.Blend(float64(low), float64(high), 0.5)), low+1), r.PPN))
		}
	}
	if r.MeasuredRanks > 0 {
		layouts = append(layouts, tuning.Packed(min(r.MeasuredRanks+r.PPN, r.MaxRanks), r.PPN))
	}
	return layouts
}
