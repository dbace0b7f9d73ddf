package openmpi

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A row applies from its size to the next row's. Algorithm 0 is the default.
type row struct {
	bytes, algorithm int
	candidate        collectives.Candidate
}

// A band applies from its rank count to the next band's.
type band struct {
	ranks int
	rows  []row
}

// rulesFile writes ascending blocks for coll/tuned, which ignores a malformed file without
// a word. The file is empty if no rule names one of its algorithms.
func (l Library) rulesFile(blocks []tuning.Block) tuning.File {
	if l.readsJSON() {
		return tuning.File{Name: jsonName, Content: jsonRules(blocks, l.description.AlgorithmID)}
	}
	return tuning.File{Name: rulesName, Content: classicRules(blocks, l.description.AlgorithmID)}
}

// classicRules writes the format that every version reads, or its second version if a row needs that.
func classicRules(blocks []tuning.Block, algorithmID func(collectives.Op, string) int) string {
	var body strings.Builder
	count, header := 0, ""
	for _, op := range collectives.All() {
		bands := bandsOf(op, blocks, algorithmID)
		if len(bands) == 1 {
			continue
		}
		count++
		fmt.Fprintf(&body, "\n%d # %s\n%d # communicator sizes\n", ruleID(op), op, len(bands))
		for _, band := range bands {
			fmt.Fprintf(&body, "%d %d # from this many ranks, this many rows\n", band.ranks, len(band.rows))
			for _, r := range band.rows {
				if limitsRequests(op, r.candidate) {
					header = "rule-file-version-2\n"
					fmt.Fprintf(&body, "  %d %d 0 0 %d # %s, and its max_requests\n", r.bytes, r.algorithm, r.candidate.Fanout, r.candidate.Name())
					continue
				}
				fmt.Fprintf(&body, "  %d %d %d %d # %s\n", r.bytes, r.algorithm, r.candidate.Fanout, r.candidate.SegmentBytes, r.candidate.Name())
			}
		}
	}
	if count == 0 {
		return ""
	}
	return header + "# Written by Switchpoint. A row is: from bytes, algorithm, fan-out, segment bytes.\n" +
		fmt.Sprintf("%d # collectives\n%s", count, body.String())
}

// bandsOf fences each block with the default on both sides: the first band
// also applies below its count, the last has no end, and sub-communicators
// read the same file.
func bandsOf(op collectives.Op, blocks []tuning.Block, algorithmID func(collectives.Op, string) int) []band {
	bands := []band{{1, []row{{}}}}
	for i, block := range blocks {
		bands = append(bands, band{block.Ranks, rowsOf(op, block, algorithmID)})
		if i == len(blocks)-1 || blocks[i+1].Ranks > block.Last()+1 {
			bands = append(bands, band{block.Last() + 1, []row{{}}})
		}
	}
	return slices.CompactFunc(bands, func(a, b band) bool { return slices.Equal(a.rows, b.rows) })
}

func rowsOf(op collectives.Op, block tuning.Block, algorithmID func(collectives.Op, string) int) []row {
	rows := []row{{}}
	for _, rule := range block.Rules {
		if rule.Op != op || algorithmID(op, rule.Algorithm) == 0 {
			continue
		}
		from, to := librarySizes(block, rule)
		if rows[len(rows)-1].bytes == from {
			rows = rows[:len(rows)-1]
		}
		rows = append(rows, row{from, algorithmID(op, rule.Algorithm), rule.Candidate})
		if op != collectives.Barrier {
			rows = append(rows, row{bytes: to + 1})
		}
	}
	return rows
}

// librarySizes returns a rule's range in the sizes that the library compares.
func librarySizes(block tuning.Block, rule collectives.Rule) (from, to int) {
	if countsTotal(rule.Op) {
		return rule.FromBytes * block.Ranks, (rule.ToBytes+1)*block.Ranks - 1
	}
	return rule.FromBytes, rule.ToBytes
}
