package openmpi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// Candidates that choose a component rather than one of coll/tuned's algorithms.
const (
	tunedChoice = "tuned"      // coll/tuned's own choice, instead of han
	hanSimple   = "han_simple" // between nodes and then within them
	hanSegments = "han"        // the two overlapped, with another segment size
	without     = "without_"   // and then the name of a component
)

// han's numbers for its simple algorithms, and for modules.
const hanSimpleID, tunedModuleID, hanModuleID = 2, 3, 6

var (
	hanOps = []collectives.Op{
		collectives.Allgather, collectives.Allreduce, collectives.Barrier, collectives.Bcast, collectives.Gather, collectives.Reduce, collectives.Scatter,
	}
	hanSegmentSizes = []int{16 << 10, 256 << 10}
)

// isGlobal reports whether a candidate is deployed by a parameter, not by a rule.
func isGlobal(c collectives.Candidate) bool {
	return c.Algorithm == hanSegments || strings.HasPrefix(c.Algorithm, without)
}

func hanModule(op collectives.Op) string {
	return fmt.Sprintf("coll_han_%s_dynamic_global_communicator_module", op)
}

// hanRuns reports whether han has a collective by default. That of 4.1 is not tuned.
func (l Library) hanRuns(op collectives.Op, layout tuning.Layout) bool {
	d := l.description
	return l.isAtLeast(5) && layout.IsNested() && slices.Contains(hanOps, op) &&
		d.Number("coll_han_priority") > d.Number("coll_tuned_priority") && d.Number(hanModule(op)) == hanModuleID
}

func (l Library) hanCandidates(op collectives.Op, layout tuning.Layout) (candidates []collectives.Candidate) {
	// On uneven nodes han hands the call to coll/tuned anyway.
	if !l.hanRuns(op, layout) || layout.Ranks%layout.PPN != 0 {
		return nil
	}
	candidates = append(candidates, collectives.Candidate{Algorithm: tunedChoice})
	// The barrier and gather are simple by default.
	if op != collectives.Barrier && op != collectives.Gather {
		candidates = append(candidates, collectives.Candidate{Algorithm: hanSimple})
	}
	for _, size := range hanSegmentSizes {
		if inForce := l.description.Number("coll_han_" + string(op) + "_segsize"); inForce > 0 && inForce != size {
			candidates = append(candidates, collectives.Candidate{Algorithm: hanSegments, SegmentBytes: size})
		}
	}
	return candidates
}

// hanFile hands to coll/tuned, or to han's simple algorithms, just the calls that
// rules cover. It returns "" if there are none. Its sizes are all per rank.
func (l Library) hanFile(blocks []tuning.Block) string {
	var body strings.Builder
	count := 0
	for _, op := range hanOps {
		// A rank count with no rows keeps the default.
		bands := []hanBand{{ranks: 1}}
		for i, block := range blocks {
			bands = append(bands, l.hanBands(op, block)...)
			if i == len(blocks)-1 || blocks[i+1].Ranks > block.Last()+1 {
				bands = append(bands, hanBand{ranks: block.Last() + 1})
			}
		}
		if bands = slices.CompactFunc(bands, func(a, b hanBand) bool { return slices.Equal(a.rows, b.rows) }); len(bands) > 1 {
			count++
			fmt.Fprintf(&body, "\n%s\n1\nglobal_communicator\n%d\n", op, len(bands))
			for _, band := range bands {
				fmt.Fprintf(&body, "%d %d\n", band.ranks, len(band.rows))
				for _, row := range band.rows {
					fmt.Fprintln(&body, " ", row)
				}
			}
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("# Written by Switchpoint. Under each rank count and its number of rows: from bytes, component.\n%d\n%s", count, &body)
}

// A hanBand applies from its rank count to the next band's.
type hanBand struct {
	ranks int
	rows  []string
}

// hanBands follows a block's rules node by node, since han's sizes are per rank even
// where coll/tuned's are totals. On uneven nodes han hands such a call over anyway.
func (l Library) hanBands(op collectives.Op, block tuning.Block) (bands []hanBand) {
	ppn := cmp.Or(block.PPN, block.Ranks)
	counts := []int{block.Ranks}
	if block.Ranks <= ppn && ppn < block.Last() {
		counts = append(counts, ppn+1) // han runs from here on
	}
	for ranks := (counts[len(counts)-1]/ppn + 1) * ppn; ranks <= block.Last() && ppn > 1 && countsTotal(op); ranks += ppn {
		counts = append(counts, ranks)
	}
	for _, ranks := range counts {
		var rules collectives.Rules
		for _, rule := range block.Rules {
			if countsTotal(op) {
				rule = block.Rescale(rule, ranks)
			}
			if rule.Op == op && rule.FromBytes <= rule.ToBytes && l.hanRuns(op, tuning.Packed(ranks, ppn)) {
				rules = append(rules, rule)
			}
		}
		bands = append(bands, hanBand{ranks, hanRows(op, rules)})
	}
	return bands
}

// hanRows returns nothing if all sizes stay with han's own choice.
func hanRows(op collectives.Op, rules collectives.Rules) (rows []string) {
	next := 0
	for _, rule := range rules {
		if isGlobal(rule.Candidate) {
			continue
		}
		if rule.FromBytes > next {
			rows = append(rows, fmt.Sprint(next, " han"))
		}
		component := "tuned"
		if rule.Algorithm == hanSimple {
			component = "han @simple"
		}
		rows, next = append(rows, fmt.Sprint(rule.FromBytes, " ", component)), rule.ToBytes+1
	}
	if len(rows) > 0 && op != collectives.Barrier {
		rows = append(rows, fmt.Sprint(next, " han"))
	}
	return rows
}

// globals returns the parameters that deploy the candidates which no rule can.
func (l Library) globals(blocks []tuning.Block) (variables []tuning.Variable) {
	var notByUCC []string
	for _, block := range blocks {
		for _, rule := range block.Rules {
			switch rule.Algorithm {
			default:
				variables = append(variables, l.forcing(rule)...)
			case hanSegments:
				variables = append(variables, variable("coll_han_"+string(rule.Op)+"_segsize", strconv.Itoa(rule.SegmentBytes)))
			case without + "hcoll":
				variables = append(variables, variable("coll_hcoll_enable", "0"))
			case without + "ucc":
				notByUCC = append(notByUCC, string(rule.Op))
			}
		}
	}
	if notByUCC = slices.Compact(notByUCC); len(notByUCC) > 0 {
		variables = append(variables, variable("coll_ucc_cts", excluding(l.description.Parameter("coll_ucc_cts"), notByUCC)))
	}
	slices.SortFunc(variables, func(a, b tuning.Variable) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(variables)
}

// excluding takes names out of a list, which after a ^ is of those left out.
func excluding(list string, names []string) string {
	if strings.HasPrefix(list, "^") {
		return list + "," + strings.Join(names, ",")
	}
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(name string) bool { return slices.Contains(names, name) }), ",")
}

func (l Library) Touched(rule collectives.Rule) []collectives.Op {
	switch {
	case rule.Algorithm == without+"hcoll":
		return collectives.All()
	case rule.Op == collectives.Reduce:
		return []collectives.Op{collectives.Allreduce, collectives.ReduceScatter}
	}
	return nil
}
