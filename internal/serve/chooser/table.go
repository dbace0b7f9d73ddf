package chooser

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"

	"switchpoint/internal/tuning"
)

// tableFormat is the version of a table's text, which src/table.c reads.
const tableFormat = 1

// Patience is the bytes that a new communicator's calls move before any is chosen, each counting
// as 4 KiB at least. One that is used less would not repay the making of its copy.
const Patience = 32 << 10

// A Table gives rules to communicators by their layout. The first section that fits decides.
type Table []Section

// A Section is a block, and the ranks per node and nodes that it is for.
type Section struct {
	tuning.Block
	MinPPN, MaxPPN, MinNodes, MaxNodes int
}

// With returns the table followed by some blocks of an extent. The zero extent takes any layout.
func (t Table) With(e tuning.Extent, blocks ...tuning.Block) Table {
	const all = 999_999_999
	for _, block := range blocks {
		switch {
		case e == tuning.Extent{}:
			t = append(t, Section{block, 1, all, 1, all})
		case e.MinPPN > 0:
			t = append(t, Section{block, e.MinPPN, e.PPN, e.MinNodes, e.MaxNodes})
		case block.Last() <= e.PPN:
			t = append(t, Section{block, 1, e.PPN, 1, 1})
		case block.Ranks > e.PPN:
			t = append(t, Section{block, e.PPN, e.PPN, 2, all})
		default:
			within, beyond := block, block
			within.Further, beyond.Ranks, beyond.Further = e.PPN-block.Ranks, e.PPN+1, block.Last()-e.PPN-1
			t = t.With(e, within, beyond)
		}
	}
	return t
}

// HasRules reports whether the table changes any call.
func (t Table) HasRules() bool {
	return slices.ContainsFunc(t, func(s Section) bool { return len(s.Rules) > 0 })
}

// Blocks returns those of all sections.
func (t Table) Blocks() (blocks []tuning.Block) {
	for _, section := range t {
		blocks = append(blocks, section.Block)
	}
	return blocks
}

// Text returns a table's file. Its last line is a checksum, which the ranks check themselves.
func (l Library) Text(t Table, patience int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "switchpoint-chooser %d patience %d\n", tableFormat, patience)
	for _, s := range t {
		fmt.Fprintf(&text, "ranks %d %d ppn %d %d nodes %d %d\n", s.Ranks, s.Last(), s.MinPPN, s.MaxPPN, s.MinNodes, s.MaxNodes)
		layout := tuning.Packed(s.Last(), cmp.Or(s.PPN, s.Last()))
		for _, rule := range s.Rules {
			if isSizeless(rule.Op) || !rule.Op.HasSize() {
				rule.FromBytes, rule.ToBytes = 0, math.MaxInt32
			}
			fmt.Fprintf(&text, "rule %d %d %s\n", rule.FromBytes, rule.ToBytes, l.way(rule.Op, rule.Candidate, layout))
		}
	}
	sum := fnv.New64a()
	sum.Write([]byte(text.String()))
	return fmt.Sprintf("%send %x\n", &text, sum.Sum64())
}
