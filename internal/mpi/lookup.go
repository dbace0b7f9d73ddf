package mpi

import (
	"cmp"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Match is what an index has for a job.
type Match struct {
	tuning.Answer
	Entry  Entry
	Served Served
}

// Answer says what a job of a layout gets at a safety level.
func (index Index) Answer(layout tuning.Layout, safety collectives.Safety) tuning.Answer {
	return index.Match(layout, safety).Answer
}

// Lookup returns the entry that serves a layout at the strict level.
func (index Index) Lookup(layout tuning.Layout) (Entry, bool) {
	match := index.Match(layout, collectives.Strict)
	return match.Entry, match.IsServed()
}

// Match returns the settings for a layout. What the layout leaves unknown is
// taken to be the fullest nodes, and any rank count.
func (index Index) Match(layout tuning.Layout, safety collectives.Safety) Match {
	fitting := slices.DeleteFunc(slices.Clone(index.Entries), func(e Entry) bool {
		return e.Chooser || !e.Extent().Holds(layout) || e.Level(safety).StandsIn && len(e.Level(safety).Groups) == 0
	})
	if len(fitting) == 0 {
		return Match{Answer: tuning.Unanswered}
	}
	entry := slices.MaxFunc(fitting, func(a, b Entry) int { return preference(a, b, layout, safety) })
	m := Match{tuning.Answer{State: tuning.Tuned, Basis: entry.Extent().Basis(layout), Depth: entry.Depth}, entry, entry.Level(safety)}
	if len(m.Served.Groups) == 0 || m.Served.leavesAlone(layout.Ranks) {
		m.State = tuning.DefaultBest
	}
	// Merged files that were made since may add rules for the job's smaller communicators.
	for _, e := range fitting {
		if !entry.IsMerged() && e.Tuning >= entry.Tuning && e.Extent().Holds(entry.Layout()) && slices.Contains(e.Level(safety).Extends, layout.Ranks) {
			m.Entry, m.Served = e, e.Level(safety)
		}
	}
	for _, sized := range m.Served.BySize {
		if sized.UpTo/2 < layout.Ranks && layout.Ranks <= sized.UpTo {
			m.Served.Portion, m.Served.ByCollective = sized.Portion, sized.ByCollective
		}
	}
	return m
}

// Chooser returns what has the chooser, if it has any rule at a safety level.
func (index Index) Chooser(safety collectives.Safety) (Match, bool) {
	for _, e := range index.Entries {
		if e.Chooser && len(e.Level(safety).Groups) > 0 {
			return Match{tuning.Answer{State: tuning.Tuned, Basis: tuning.Partial}, e, e.Level(safety)}, true
		}
	}
	return Match{}, false
}

// preference is positive if a job is better served by a than by b.
func preference(a, b Entry, layout tuning.Layout, safety collectives.Safety) int {
	first := func(is func(Entry) bool) int {
		rank := map[bool]int{true: 1}
		return rank[is(a)] - rank[is(b)]
	}
	whole, newer := first(func(e Entry) bool { return !e.Level(safety).StandsIn }), cmp.Compare(a.Tuning, b.Tuning)
	if layout.Ranks == 0 {
		return cmp.Or(cmp.Compare(a.PPN, b.PPN), whole, cmp.Compare(a.MaxRanks-a.MinRanks, b.MaxRanks-b.MinRanks), newer)
	}
	ppn := func(e Entry) int { return cmp.Or(layout.PPN, min(e.PPN, layout.Ranks)) }
	// A measured layout's own files are the ones that were verified on it.
	return cmp.Or(cmp.Compare(ppn(a), ppn(b)), first(func(e Entry) bool { return !e.IsMerged() }),
		first(func(e Entry) bool { return e.MinPPN == 0 }), whole, newer, cmp.Compare(a.PPN, b.PPN))
}

// leavesAlone reports whether merged files change nothing for a job's own communicator.
func (s Served) leavesAlone(ranks int) bool {
	return !slices.ContainsFunc(s.Groups, func(g tuning.Group) bool { return g.Name != tuning.RulesGroup }) &&
		slices.ContainsFunc(s.Unruled, func(counts [2]int) bool { return counts[0] <= ranks && ranks <= counts[1] })
}
