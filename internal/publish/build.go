package publish

import (
	"fmt"
	"path"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/apply"
	"switchpoint/internal/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// Build generates a new tuning's files, and the index that follows from its
// standings. Old is the index so far, and current are its results.
func Build(library mpi.Library, t tuning.Tuning, old mpi.Index, current []tuning.Result) (mpi.Index, []tuning.File) {
	b := builder{library: library, tuning: t}
	index := mpi.Index{Format: mpi.IndexFormat, Partition: t.Partition, Library: library.Describe(), Entries: old.Entries}
	var changed []tuning.Layout
	for _, result := range t.Results {
		entry := b.entry([]tuning.Result{result})
		if !result.Standing.Publishes() {
			continue
		}
		changed = append(changed, result.Layout)
		index.Entries = append(slices.DeleteFunc(slices.Clone(index.Entries), func(e mpi.Entry) bool {
			return !e.IsMerged() && e.Layout() == result.Layout
		}), entry)
		current = append(slices.DeleteFunc(slices.Clone(current), func(r tuning.Result) bool { return r.Layout == result.Layout }), result)
	}
	for _, ppn := range ppnsOf(current) {
		family := choose.Family(current, ppn)
		if len(family) > 1 && slices.ContainsFunc(family, func(r tuning.Result) bool { return slices.Contains(changed, r.Layout) }) {
			index.Entries = append(slices.DeleteFunc(index.Entries, func(e mpi.Entry) bool { return e.IsMerged() && e.PPN == ppn }), b.entry(family))
		}
	}
	return index, b.files
}

func ppnsOf(results []tuning.Result) []int {
	var ppns []int
	for _, result := range results {
		ppns = append(ppns, result.PPN)
	}
	slices.Sort(ppns)
	return slices.Compact(ppns)
}

type builder struct {
	library mpi.Library
	tuning  tuning.Tuning
	files   []tuning.File
}

// entry generates the files for one layout, or for a family of them.
func (b *builder) entry(family []tuning.Result) mpi.Entry {
	first, last := family[0], family[len(family)-1]
	entry := mpi.Entry{
		Tuning: b.tuning.ID, MinRanks: first.Ranks, MaxRanks: last.Ranks, PPN: last.PPN, Inherited: b.tuning.Inherited,
		Oversubscribed: slices.ContainsFunc(family, func(r tuning.Result) bool { return r.Oversubscribed }),
	}
	name := fmt.Sprintf("ranks%d-ppn%d", last.Ranks, last.PPN)
	if entry.IsMerged() {
		name = fmt.Sprintf("ranks%dto%d-ppn%d", first.Ranks, last.Ranks, last.PPN)
	}
	for _, safety := range collectives.Levels() {
		deployment := b.library.Deploy(commonSettings(family, safety), choose.Blocks(family, safety, b.library.Vet))
		folder := path.Join(name, string(safety))
		entry.Levels = append(entry.Levels, mpi.Served{Safety: safety, Folder: folder, Groups: deployment.Groups})
		for _, file := range append(deployment.Files, apply.Script(b.tuning.ID, deployment.Variables())) {
			b.files = append(b.files, tuning.File{Name: path.Join(folder, file.Name), Content: file.Content})
		}
	}
	return entry
}

// commonSettings returns, for each transport, the limit nearest the default
// among those of the layouts that use it: each size that it moves was verified
// on all of them. If one of them kept the default, so do all.
func commonSettings(family []tuning.Result, safety collectives.Safety) []protocols.Setting {
	if len(family) == 1 {
		return family[0].Level(safety).Protocols
	}
	var common []protocols.Setting
	for _, transport := range []protocols.Transport{protocols.Network, protocols.SharedMemory} {
		var raised []protocols.Setting
		users := 0
		for _, result := range family {
			if result.Uses(transport) {
				users++
			}
			for _, setting := range result.Level(safety).Protocols {
				if setting.Transport == transport && setting.EagerLimit > setting.DefaultLimit {
					raised = append(raised, setting)
				}
			}
		}
		if users > 0 && len(raised) == users {
			common = append(common, slices.MinFunc(raised, func(a, b protocols.Setting) int { return a.EagerLimit - b.EagerLimit }))
		}
	}
	return common
}
