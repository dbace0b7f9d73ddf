package choose

import (
	"cmp"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Sized is a region's choices for the jobs of one octave of rank counts.
type Sized struct {
	// UpTo is a power of two. The jobs have more than half as many ranks.
	UpTo int
	Merged
}

// BySize returns a region's choices for the jobs whose smaller communicators must not get
// all of them. Those read the job's file, but need not fill nodes as a job of their size does.
// So a rule stays for them only if it holds at every measured number of ranks per node.
func (r Region) BySize(all []tuning.Result, merged Merged, safety collectives.Safety, vet Vet) (sized []Sized) {
	for upTo := 2 * powerBelow(r.MinRanks-1); upTo < 2*r.MaxRanks && r.PPN > 1; upTo *= 2 {
		nodes := tuning.Packed(min(upTo, r.MaxRanks), cmp.Or(r.MinPPN, r.PPN)).Nodes()
		own, changed := Sized{upTo, NewMerged(merged.Settings(), slices.Clone(merged.Blocks))}, false
		for i, block := range merged.Blocks {
			if nodes == 1 || block.Last() > upTo/2 || len(block.Rules) == 0 {
				continue
			}
			in := interpolation{band: band{block.Ranks, block.Last()}, safety: safety, vet: vet}
			in.witnesses = r.placements(all, in.band, nodes)
			own.Blocks[i].Rules = in.supported(block.Rules, merged.Settings())
			changed = changed || !slices.Equal(own.Blocks[i].Rules, block.Rules)
		}
		if changed {
			sized = append(sized, own)
		}
	}
	return sized
}

// placements returns the results that stand for every way in which a band's communicators may
// lie on some nodes, or none if one way was not measured.
func (r Region) placements(all []tuning.Result, b band, nodes int) (witnesses []tuning.Result) {
	ppns := PPNs(all)
	if thinnest := (b.low + nodes - 1) / nodes; ppns[0] > thinnest {
		return nil
	}
	for _, ppn := range ppns {
		family, ranks := witnessesOf(all, ppn), func(l tuning.Layout) int { return l.Ranks }
		low, high := min(b.low, ppn*nodes), min(b.high, ppn*nodes)
		if family[0].Ranks > low || 2*family[len(family)-1].Ranks < high {
			return nil
		}
		if witnesses = append(witnesses, around(family, ranks, low, high)...); ppn >= r.PPN {
			break
		}
	}
	return witnesses
}

// For returns the choices for a job of some ranks.
func (m Merged) For(sized []Sized, ranks int) Merged {
	if i := slices.IndexFunc(sized, func(s Sized) bool { return s.UpTo/2 < ranks && ranks <= s.UpTo }); i >= 0 {
		return sized[i].Merged
	}
	return m
}

// Extends reports whether the choices are a measured layout's own, with rules for smaller communicators besides.
func (m Merged) Extends(result tuning.Result, safety collectives.Safety) bool {
	level := result.Level(safety)
	i := slices.IndexFunc(m.Blocks, func(b tuning.Block) bool { return b.Ranks == result.Ranks })
	return i >= 0 && level.Equal(m.Settings().Choices(m.Blocks[i].Rules...)) &&
		slices.ContainsFunc(m.Blocks[:i], func(b tuning.Block) bool { return len(b.Rules) > 0 })
}
