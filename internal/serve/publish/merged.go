package publish

import (
	"fmt"
	"path"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

// A mergedLevel is what a region's files hold at one safety level.
type mergedLevel struct {
	Safety   collectives.Safety
	Choices  choose.Merged
	BySize   []choose.Sized
	Extends  []int
	StandsIn bool
}

// withMerged returns some entries with those for the layouts between and beyond some results. An
// earlier merged entry stays for as long as it has a level that its successors could not verify.
func (b *builder) withMerged(entries []mpi.Entry, results []tuning.Result, suffix string) []mpi.Entry {
	var merged []mpi.Entry
	lacks := map[int][]collectives.Safety{}
	for _, region := range choose.Regions(results, b.tuning.Reach) {
		levels := b.verifiedLevels(region, results)
		for _, level := range levels {
			if level.StandsIn {
				lacks[region.PPN] = append(lacks[region.PPN], level.Safety)
			}
		}
		source := digest.Of(struct {
			Extent tuning.Extent
			Levels []mergedLevel
		}{region.Extent, levels})
		known := slices.Concat(entries, b.made)
		if i := slices.IndexFunc(known, func(e mpi.Entry) bool { return e.Source == source }); i >= 0 {
			merged = append(merged, known[i])
		} else if slices.ContainsFunc(levels, func(l mergedLevel) bool { return !l.StandsIn || !l.Choices.IsEmpty() }) {
			merged = append(merged, b.merged(region, levels, source, suffix))
		}
	}
	return append(slices.DeleteFunc(slices.Clone(entries), func(e mpi.Entry) bool {
		return e.IsMerged() && (slices.ContainsFunc(merged, func(m mpi.Entry) bool { return m.Source == e.Source }) ||
			!slices.ContainsFunc(lacks[e.PPN], func(safety collectives.Safety) bool { return !e.Level(safety).StandsIn }))
	}), merged...)
}

// verifiedLevels gives each level its merged choices if they were verified, or else a safer
// level's, or at least the knobs if a measured layout has just those.
func (b *builder) verifiedLevels(region choose.Region, all []tuning.Result) (levels []mergedLevel) {
	var level mergedLevel
	for _, safety := range collectives.Levels() {
		choices := region.Merge(safety, b.library.Vet)
		if plain := choose.NewMerged(choices.Settings(), nil); levels == nil && !plain.NeedsVerifying(all, safety) {
			level.Choices = plain
		}
		name := digest.Of(choices)
		if choices.NeedsVerifying(all, safety) && !b.tuning.HasVerified(name) && !slices.Contains(b.verified, name) {
			level.Safety, level.StandsIn, level.Extends = safety, true, nil
		} else {
			level = mergedLevel{Safety: safety, Choices: choices, BySize: region.BySize(all, choices, safety, b.library.Vet)}
			for _, result := range region.Results {
				if region.Holds(result.Layout) && choices.For(level.BySize, result.Ranks).Extends(result, safety) {
					level.Extends = append(level.Extends, result.Ranks)
				}
			}
		}
		levels = append(levels, level)
	}
	return levels
}

// merged generates a region's files.
func (b *builder) merged(region choose.Region, levels []mergedLevel, source, suffix string) mpi.Entry {
	entry, name := b.entry(region.Extent, region.Results...), fmt.Sprintf("ranks%dto%d-ppn%d", region.MinRanks, region.MaxRanks, region.PPN)
	if entry.Source = source; region.MinPPN > 0 {
		name = fmt.Sprintf("nodes%dto%d-ppn%dto%d", region.MinNodes, region.MaxNodes, region.MinPPN, region.PPN)
	}
	for _, level := range levels {
		folder := path.Join(name+suffix, string(level.Safety))
		served := b.level(folder, level.Safety, level.Choices)
		served.Digest, served.StandsIn, served.Extends, served.Unruled = digest.Of(level.Choices), level.StandsIn, level.Extends, unruled(level.Choices.Blocks)
		for _, sized := range level.BySize {
			own := b.level(path.Join(folder, fmt.Sprint("upto", sized.UpTo)), level.Safety, sized.Merged)
			served.BySize = append(served.BySize, mpi.Sized{UpTo: sized.UpTo, Portion: own.Portion, ByCollective: own.ByCollective})
		}
		entry.Levels = append(entry.Levels, served)
	}
	b.made = append(b.made, entry)
	return entry
}

func unruled(blocks []tuning.Block) (ranges [][2]int) {
	for _, block := range blocks {
		switch last := len(ranges) - 1; {
		case len(block.Rules) > 0:
		case last >= 0 && ranges[last][1]+1 == block.Ranks:
			ranges[last][1] = block.Last()
		default:
			ranges = append(ranges, [2]int{block.Ranks, block.Last()})
		}
	}
	return ranges
}
