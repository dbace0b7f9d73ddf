package mpi

import (
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// IndexFormat is the version of an Index's JSON.
const IndexFormat = 1

// An Index says what is current for one partition and library.
type Index struct {
	Format    int         `json:"format"`
	Partition string      `json:"partition"`
	Library   Description `json:"library"`
	// Name is the configuration's name for the library, if it has one.
	Name    string  `json:"name,omitempty"`
	Entries []Entry `json:"entries"`
	// Verified is when a sweep last looked at the entries.
	Verified time.Time `json:"verified,omitzero"`
	// Pinned entries stay whatever sweeps find, and Faulted ones failed the last.
	Pinned  bool `json:"pinned,omitempty"`
	Faulted bool `json:"faulted,omitempty"`
}

// An Entry serves one measured layout, or others with files that are merged from those of the measured ones.
type Entry struct {
	Tuning string `json:"tuning"`
	// MinRanks to MaxNodes are its Extent. That is not embedded, since callers of 1.0.0 name these fields in literals.
	MinRanks       int               `json:"min_ranks"`
	MaxRanks       int               `json:"max_ranks"`
	PPN            int               `json:"ppn"`
	MeasuredRanks  int               `json:"measured_ranks,omitempty"`
	MinPPN         int               `json:"min_ppn,omitempty"`
	MinNodes       int               `json:"min_nodes,omitempty"`
	MaxNodes       int               `json:"max_nodes,omitempty"`
	Oversubscribed bool              `json:"oversubscribed"`
	Inherited      []tuning.Variable `json:"inherited"`
	Levels         []Served          `json:"levels"`
	// Depth is a measured layout's, and Affinity that of the largest which the files were made from.
	Depth    tuning.Depth    `json:"depth,omitempty"`
	Affinity tuning.Affinity `json:"affinity,omitzero"`
	// Source names all that a merged entry's files were made from.
	Source string `json:"source,omitempty"`
	// Chooser marks the entry that has the chooser and the rules of all the others, which then have only
	// knobs. It serves any job beside that job's own entry. Its extent is the largest measured layout.
	Chooser bool `json:"chooser,omitempty"`
}

// Served is an entry's settings at one safety level.
type Served struct {
	Safety collectives.Safety `json:"safety"`
	Portion
	// Digest names the choices of a merged entry.
	Digest string `json:"digest,omitempty"`
	// StandsIn says that the level's own merged choices were not verified, so it has a safer level's.
	StandsIn bool `json:"stands_in,omitempty"`
	// Unruled are the ranges of rank counts, ends included, for which merged files have no rule.
	Unruled [][2]int `json:"unruled,omitempty"`
	// Extends are the measured rank counts whose own choices the files have, with rules for smaller communicators.
	Extends []int `json:"extends,omitempty"`
	// BySize has the files for jobs whose smaller communicators must not get all of the rules.
	BySize []Sized `json:"by_size,omitempty"`
	// ByCollective has each collective's rules alone, to narrow a fault down.
	ByCollective map[collectives.Op]Portion `json:"by_collective,omitempty"`
}

// A Sized is the settings for jobs of up to some ranks, and over half as many.
type Sized struct {
	UpTo int `json:"up_to"`
	Portion
	ByCollective map[collectives.Op]Portion `json:"by_collective,omitempty"`
}

// A Portion is some settings, ready to be served.
type Portion struct {
	// Folder holds its files, within the tuning's own folder.
	Folder string         `json:"folder"`
	Groups []tuning.Group `json:"groups"`
	// Algorithms are those that its rules name.
	Algorithms []collectives.Algorithm `json:"algorithms,omitempty"`
}

// Extent returns the layouts that the entry serves.
func (e Entry) Extent() tuning.Extent {
	return tuning.Extent{
		MinRanks: e.MinRanks, MaxRanks: e.MaxRanks, PPN: e.PPN,
		MeasuredRanks: e.MeasuredRanks, MinPPN: e.MinPPN, MinNodes: e.MinNodes, MaxNodes: e.MaxNodes,
	}
}

// IsMerged reports whether the entry serves more than one measured layout.
func (e Entry) IsMerged() bool { return e.Chooser || e.Extent().IsMerged() }

// Layout returns the largest that the entry serves.
func (e Entry) Layout() tuning.Layout { return e.Extent().Layout() }

// Level returns the entry's settings at a safety level.
func (e Entry) Level(safety collectives.Safety) Served {
	if i := slices.IndexFunc(e.Levels, func(s Served) bool { return s.Safety == safety }); i >= 0 {
		return e.Levels[i]
	}
	return Served{Safety: safety}
}

// Measured returns the entries of single layouts.
func (index Index) Measured() []Entry {
	return slices.DeleteFunc(slices.Clone(index.Entries), Entry.IsMerged)
}

// Tunings returns the ids of the tunings that the index serves, oldest first.
func (index Index) Tunings() []string {
	ids := []string{}
	for _, entry := range index.Entries {
		ids = append(ids, entry.Tuning)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Without returns the index less the entries that were made for some layouts or
// merged from them.
func (index Index) Without(layouts ...tuning.Layout) Index {
	index.Entries = slices.DeleteFunc(slices.Clone(index.Entries), func(e Entry) bool {
		return e.Chooser && len(layouts) > 0 || slices.ContainsFunc(layouts, e.Extent().RestsOn)
	})
	return index
}

// Digests returns the names of the merged choices that are served, and so were verified.
func (index Index) Digests() (digests []string) {
	for _, entry := range index.Entries {
		for _, level := range entry.Levels {
			if level.Digest != "" {
				digests = append(digests, level.Digest)
			}
		}
	}
	return digests
}
