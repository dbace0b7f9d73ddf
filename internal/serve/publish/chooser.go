package publish

import (
	"path"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

// withChooser returns some entries with the one that has the chooser, if the library needs that.
func (b *builder) withChooser(entries []mpi.Entry, results []tuning.Result, suffix string) []mpi.Entry {
	if b.chooser == nil || len(results) == 0 {
		return entries
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e mpi.Entry) bool { return e.Chooser })
	tables := b.tables(results)
	source := digest.Of(tables)
	if i := slices.IndexFunc(b.made, func(e mpi.Entry) bool { return e.Chooser && e.Source == source }); i >= 0 {
		return append(entries, b.made[i])
	}
	largest := slices.MaxFunc(results, func(a, b tuning.Result) int { return a.Layout.Compare(b.Layout) })
	entry := b.entry(tuning.ExtentOf(largest.Layout), results...)
	entry.Chooser, entry.Source = true, source
	for _, safety := range collectives.Levels() {
		entry.Levels = append(entry.Levels, b.chooserLevel(path.Join("chooser"+suffix, string(safety)), safety, tables[safety]))
	}
	b.made = append(b.made, entry)
	return append(entries, entry)
}

// tables returns each level's table: the measured layouts, and then those around them whose rules were verified.
func (b *builder) tables(results []tuning.Result) map[collectives.Safety]chooser.Table {
	tables := map[collectives.Safety]chooser.Table{}
	for _, result := range results {
		for _, safety := range collectives.Levels() {
			block := tuning.Block{Ranks: result.Ranks, PPN: result.PPN, Rules: result.Level(safety).Rules}
			tables[safety] = tables[safety].With(tuning.ExtentOf(result.Layout), block)
		}
	}
	for _, region := range choose.Regions(results, b.tuning.Reach) {
		for _, level := range b.verifiedLevels(region, results) {
			ruled := slices.DeleteFunc(slices.Clone(level.Choices.Blocks), func(block tuning.Block) bool { return len(block.Rules) == 0 })
			tables[level.Safety] = tables[level.Safety].With(region.Extent, ruled...)
		}
	}
	return tables
}

func (b *builder) chooserLevel(folder string, safety collectives.Safety, table chooser.Table) mpi.Served {
	served := mpi.Served{Safety: safety, ByCollective: map[collectives.Op]mpi.Portion{}}
	if !table.HasRules() {
		return served
	}
	served.Portion = b.keep(folder, b.chooser.DeployTable(table), table.Blocks())
	ruled := mpi.Situation{Algorithms: served.Algorithms}.Ruled(func(collectives.Algorithm) bool { return true })
	for i, op := range ruled {
		served.ByCollective[op] = mpi.Portion{
			Folder: folder, Groups: []tuning.Group{served.Groups[0].Skipping(slices.Concat(ruled[:i], ruled[i+1:])...)},
			Algorithms: slices.DeleteFunc(slices.Clone(served.Algorithms), func(a collectives.Algorithm) bool { return a.Op != op }),
		}
	}
	return served
}
