package mpi

import (
	"cmp"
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

// An Entry serves one measured layout, or a range of rank counts that fill
// nodes alike, with files merged from those of the measured ones.
type Entry struct {
	Tuning         string            `json:"tuning"`
	MinRanks       int               `json:"min_ranks"`
	MaxRanks       int               `json:"max_ranks"`
	PPN            int               `json:"ppn"`
	Oversubscribed bool              `json:"oversubscribed"`
	Inherited      []tuning.Variable `json:"inherited"`
	Levels         []Served          `json:"levels"`
}

// Served is an entry's settings at one safety level.
type Served struct {
	Safety collectives.Safety `json:"safety"`
	Portion
	// Digest names the choices of a merged entry.
	Digest string `json:"digest,omitempty"`
	// ByCollective has each collective's rules alone, to narrow a fault down.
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

// IsMerged reports whether the entry serves a range of rank counts.
func (e Entry) IsMerged() bool { return e.MinRanks < e.MaxRanks }

// Layout returns the entry's largest layout.
func (e Entry) Layout() tuning.Layout { return tuning.Packed(e.MaxRanks, e.PPN) }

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
		return slices.ContainsFunc(layouts, func(l tuning.Layout) bool {
			return e.MinRanks <= l.Ranks && l.Ranks <= e.MaxRanks && l == tuning.Packed(l.Ranks, e.PPN)
		})
	})
	return index
}

// Lookup returns the entry for a layout. What the layout leaves unknown is
// taken to be the fullest nodes, and any rank count.
func (index Index) Lookup(layout tuning.Layout) (Entry, bool) {
	fitting := slices.DeleteFunc(slices.Clone(index.Entries), func(e Entry) bool {
		if layout.Ranks == 0 {
			return layout.PPN != 0 && layout.PPN != e.PPN
		}
		return layout.Ranks < e.MinRanks || layout.Ranks > e.MaxRanks ||
			layout.PPN != 0 && tuning.Packed(layout.Ranks, layout.PPN) != tuning.Packed(layout.Ranks, e.PPN)
	})
	if len(fitting) == 0 {
		return Entry{}, false
	}
	return slices.MaxFunc(fitting, func(a, b Entry) int {
		span := cmp.Compare(a.MaxRanks-a.MinRanks, b.MaxRanks-b.MinRanks)
		if layout.Ranks == 0 {
			return cmp.Or(cmp.Compare(a.PPN, b.PPN), span)
		}
		// A measured layout's own files are the ones that were verified.
		return cmp.Or(cmp.Compare(min(a.PPN, layout.Ranks), min(b.PPN, layout.Ranks)), -span)
	}), true
}

// Answer says what a job of a layout gets at a safety level.
func (index Index) Answer(layout tuning.Layout, safety collectives.Safety) tuning.Answer {
	entry, found := index.Lookup(layout)
	if !found {
		return tuning.Unanswered
	}
	answer := tuning.Answer{State: tuning.DefaultBest, Basis: tuning.Measured}
	if len(entry.Level(safety).Groups) > 0 {
		answer.State = tuning.Tuned
	}
	if entry.IsMerged() {
		answer.Basis = tuning.Interpolated
	}
	return answer
}
