package publish

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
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
	b := builder{library: library, tuning: t, verified: old.Digests()}
	if c, ok := library.(chooser.Library); ok {
		b.chooser = &c
	}
	own := mpi.Index{Format: mpi.IndexFormat, Partition: t.Partition, Library: library.Describe()}
	index, changed := own, false
	index.Entries = old.Entries
	fresh := slices.DeleteFunc(slices.Clone(t.Results), func(r tuning.Result) bool {
		return r.Standing == tuning.Holds || r.Standing == tuning.Inconclusive
	})
	for _, result := range fresh {
		entry := b.measured(result)
		if own.Entries = append(own.Entries, entry); !result.Standing.Publishes() {
			continue
		}
		if changed = true; result.Standing == tuning.Withdraws {
			index = index.Without(result.Layout)
		}
		index.Entries = append(slices.DeleteFunc(slices.Clone(index.Entries), func(e mpi.Entry) bool { return e.Extent() == entry.Extent() }), entry)
		current = append(slices.DeleteFunc(slices.Clone(current), func(r tuning.Result) bool { return r.Layout == result.Layout }), result)
	}
	own.Entries = b.withChooser(b.withMerged(own.Entries, fresh, ""), fresh, "")
	// What one night could not verify, a later one makes up.
	if changed || slices.ContainsFunc(t.Results, func(r tuning.Result) bool { return len(r.Merges) > 0 }) {
		index.Entries = b.withChooser(b.withMerged(index.Entries, current, "-mixed"), current, "-mixed")
	}
	if len(b.files) == 0 && len(own.Entries) == 0 {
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
	// chooser is the library, if the rules are for its table and not for files.
	chooser *chooser.Library
	tuning  tuning.Tuning
	// verified name the merged choices that earlier sweeps verified.
	verified []string
	files    []tuning.File
	// made are the merged entries whose files are among those.
	made []mpi.Entry
}

// measured generates the files for one layout.
func (b *builder) measured(result tuning.Result) mpi.Entry {
	entry := b.entry(tuning.ExtentOf(result.Layout), result)
	entry.Depth = result.Depth
	for _, safety := range collectives.Levels() {
		folder := path.Join(fmt.Sprintf("ranks%d-ppn%d", result.Ranks, result.PPN), string(safety))
		entry.Levels = append(entry.Levels, b.level(folder, safety, choose.Merge([]tuning.Result{result}, safety, b.library.Vet)))
	}
	return entry
}

func (b *builder) entry(e tuning.Extent, results ...tuning.Result) mpi.Entry {
	return mpi.Entry{
		Tuning: b.tuning.ID, Inherited: b.tuning.Inherited, Affinity: results[len(results)-1].Affinity,
		MinRanks: e.MinRanks, MaxRanks: e.MaxRanks, PPN: e.PPN,
		MeasuredRanks: e.MeasuredRanks, MinPPN: e.MinPPN, MinNodes: e.MinNodes, MaxNodes: e.MaxNodes,
		Oversubscribed: slices.ContainsFunc(results, func(r tuning.Result) bool { return r.Oversubscribed }),
	}
}

func (b *builder) level(folder string, safety collectives.Safety, choices choose.Merged) mpi.Served {
	served := mpi.Served{Safety: safety, Portion: b.portion(folder, choices.Settings(), choices.Blocks), ByCollective: map[collectives.Op]mpi.Portion{}}
	if b.chooser != nil {
		return served // its own entry has each collective's rules
	}
	for _, algorithm := range served.Algorithms {
		if _, done := served.ByCollective[algorithm.Op]; !done {
			served.ByCollective[algorithm.Op] = b.portion(path.Join(folder, string(algorithm.Op)), nil, only(algorithm.Op, choices.Blocks))
		}
	}
	return served
}

func (b *builder) portion(folder string, settings tuning.Settings, blocks []tuning.Block) mpi.Portion {
	if b.chooser != nil {
		return b.keep(folder, b.library.Deploy(settings, nil), blocks)
	}
	deployment := b.library.Deploy(settings, blocks)
	deployment.Files = append(deployment.Files, jobenv.Script(b.tuning.ID, deployment.Variables()))
	return b.keep(folder, deployment, blocks)
}

// keep puts a deployment's files into a folder.
func (b *builder) keep(folder string, deployment tuning.Deployment, blocks []tuning.Block) mpi.Portion {
	for _, file := range deployment.Files {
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
		blocks[i].Rules = block.RulesFor(op)
	}
	return blocks
}
