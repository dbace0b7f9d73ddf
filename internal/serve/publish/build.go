package publish

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Library is what publishing needs of one.
type Library interface {
	mpi.Installation
	mpi.Vetter
	tuning.Deployer
}

// Build generates a new tuning's files, and the index that follows from its
// standings. Old is the index so far, and current are its results. Among the
// files is an index that serves this tuning alone.
func Build(library Library, t tuning.Tuning, old mpi.Index, current []tuning.Result) (mpi.Index, []tuning.File) {
	b := builder{library: library, tuning: t}
	own := mpi.Index{Format: mpi.IndexFormat, Partition: t.Partition, Library: library.Describe()}
	index := own
	index.Entries = old.Entries
	fresh := slices.DeleteFunc(slices.Clone(t.Results), func(r tuning.Result) bool { return r.Standing == tuning.Holds })
	var changed []tuning.Layout
	for _, result := range fresh {
		entry := b.entry([]tuning.Result{result}, "")
		own.Entries = append(own.Entries, entry)
		if result.Standing.Publishes() {
			changed = append(changed, result.Layout)
			index = index.Without(result.Layout)
			index.Entries = append(index.Entries, entry)
			current = append(slices.DeleteFunc(slices.Clone(current), func(r tuning.Result) bool { return r.Layout == result.Layout }), result)
		}
	}
	isChanged := func(r tuning.Result) bool { return slices.Contains(changed, r.Layout) }
	for _, ppn := range choose.PPNs(current) {
		var merged mpi.Entry
		if family := choose.Family(fresh, ppn); len(family) > 1 {
			merged = b.entry(family, "")
			own.Entries = append(own.Entries, merged)
		}
		family := choose.Family(current, ppn)
		isMerged := func(e mpi.Entry) bool { return e.IsMerged() && e.PPN == ppn }
		var served mpi.Entry
		if i := slices.IndexFunc(old.Entries, isMerged); i >= 0 {
			served = old.Entries[i]
		}
		if len(family) < 2 || !slices.ContainsFunc(family, isChanged) && !b.verifiedMore(family, served) {
			continue
		}
		if slices.ContainsFunc(family, func(r tuning.Result) bool { return !isChanged(r) }) {
			merged = b.entry(family, "-mixed")
		}
		index.Entries = append(slices.DeleteFunc(slices.Clone(index.Entries), isMerged), merged)
	}
	if len(fresh) == 0 {
		return index, nil
	}
	document, _ := json.Marshal(own) // it holds nothing that can fail
	return index, append(b.files, tuning.File{Name: ownIndexName, Content: string(document)})
}

// OwnIndex returns the index among a tuning's files, which is empty if it has none.
func OwnIndex(files []tuning.File) (index mpi.Index, err error) {
	if i := slices.IndexFunc(files, func(f tuning.File) bool { return f.Name == ownIndexName }); i >= 0 {
		err = json.Unmarshal([]byte(files[i].Content), &index)
	}
	return index, err
}

type builder struct {
	library Library
	tuning  tuning.Tuning
	files   []tuning.File
}

// verifiedMore reports whether the sweep verified a level of an unchanged family that is
// not served yet, and all that are. So what one night left out, a later one makes up.
func (b *builder) verifiedMore(family []tuning.Result, served mpi.Entry) (more bool) {
	for _, safety := range collectives.Levels() {
		name := digest.Of(choose.Merge(family, safety, b.library.Vet))
		isVerified, isServed := b.tuning.HasVerified(name), served.Level(safety).Digest == name
		if isServed && !isVerified {
			return false
		}
		more = more || isVerified && !isServed
	}
	return more
}

// entry generates the files for one layout, or for a family of them. Merged choices
// that the sweep did not verify give way to a safer level's, or to the default.
func (b *builder) entry(family []tuning.Result, suffix string) mpi.Entry {
	first, last := family[0], family[len(family)-1]
	entry := mpi.Entry{
		Tuning: b.tuning.ID, MinRanks: first.Ranks, MaxRanks: last.Ranks, PPN: last.PPN, Inherited: b.tuning.Inherited,
		Oversubscribed: slices.ContainsFunc(family, func(r tuning.Result) bool { return r.Oversubscribed }),
	}
	name := fmt.Sprintf("ranks%d-ppn%d", last.Ranks, last.PPN)
	if entry.IsMerged() {
		name = fmt.Sprintf("ranks%dto%d-ppn%d", first.Ranks, last.Ranks, last.PPN)
	}
	var safer choose.Merged
	for _, safety := range collectives.Levels() {
		choices := choose.Merge(family, safety, b.library.Vet)
		if entry.IsMerged() && !b.tuning.HasVerified(digest.Of(choices)) {
			choices = safer
		}
		safer = choices
		blocks, folder := choices.Blocks, path.Join(name+suffix, string(safety))
		served := mpi.Served{Safety: safety, Portion: b.portion(folder, choices.Protocols, blocks), ByCollective: map[collectives.Op]mpi.Portion{}}
		if entry.IsMerged() {
			served.Digest = digest.Of(choices)
		}
		for _, algorithm := range served.Algorithms {
			if _, done := served.ByCollective[algorithm.Op]; !done {
				served.ByCollective[algorithm.Op] = b.portion(path.Join(folder, string(algorithm.Op)), nil, only(algorithm.Op, blocks))
			}
		}
		entry.Levels = append(entry.Levels, served)
	}
	return entry
}

func (b *builder) portion(folder string, settings []protocols.Setting, blocks []tuning.Block) mpi.Portion {
	deployment := b.library.Deploy(settings, blocks)
	for _, file := range append(deployment.Files, jobenv.Script(b.tuning.ID, deployment.Variables())) {
		b.files = append(b.files, tuning.File{Name: path.Join(folder, file.Name), Content: file.Content})
	}
	portion := mpi.Portion{Folder: folder, Groups: deployment.Groups}
	for _, block := range blocks {
		for _, rule := range block.Rules {
			if algorithm := (collectives.Algorithm{Op: rule.Op, Name: rule.Algorithm}); !slices.Contains(portion.Algorithms, algorithm) {
				portion.Algorithms = append(portion.Algorithms, algorithm)
			}
		}
	}
	return portion
}

func only(op collectives.Op, blocks []tuning.Block) []tuning.Block {
	blocks = slices.Clone(blocks)
	for i, block := range blocks {
		blocks[i].Rules = slices.DeleteFunc(slices.Clone(block.Rules), func(r collectives.Rule) bool { return r.Op != op })
	}
	return blocks
}
