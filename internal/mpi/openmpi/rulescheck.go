package openmpi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// A readRow and a readBand are parts of a rules file, as the library reads them.
type (
	readRow  struct{ bytes, algorithm, fanout, segment number }
	readBand struct {
		ranks number
		rows  []readRow
	}
)

func (l Library) CheckRules(text string) []mpi.Finding {
	c := checker{library: l}
	if strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "{") {
		c.checkJSON(text)
	} else if c.scan(text) && c.readCollectives() && len(c.numbers) > 0 {
		c.report(mpi.Fault, c.numbers[0].line, "numbers are left over from here on; a count is too low, or a row has an extra column", "ignores them")
	}
	slices.SortStableFunc(c.findings.List, func(a, b mpi.Finding) int { return cmp.Compare(a.Line, b.Line) })
	return c.findings.List
}

func (Library) Loading(path, _ string) []tuning.Variable {
	return []tuning.Variable{{Name: dynamicRules, Value: "1"}, variable("coll_tuned_dynamic_rules_filename", path)}
}

func (c *checker) readCollectives() bool {
	// The library also numbers five neighbourhood collectives, which take no rules.
	idCount := len(ruleKinds) + 5
	count, ok := c.next("the number of collectives")
	if ok && count.value > idCount {
		c.report(mpi.Fault, count.line, fmt.Sprintf("there are not %d collectives; the file must start with their number", count.value), dropsFile)
		return false
	}
	seen := map[int]int{}
	for i := 0; ok && i < count.value; i++ {
		var id number
		if id, ok = c.next(fmt.Sprintf("the id of collective %d of the %d that line %d announces", i+1, count.value, count.line)); !ok {
			break
		}
		if id.value >= idCount {
			c.report(mpi.Fault, id.line, fmt.Sprintf("unknown collective id %d; if it is not meant as one, a count above is wrong", id.value), dropsFile)
			return false
		}
		kind := ruleKind{op: collectives.Op(fmt.Sprint("collective ", id.value))}
		if id.value < len(ruleKinds) {
			kind = ruleKinds[id.value]
		}
		if first, repeated := seen[id.value]; repeated {
			c.report(mpi.Fault, id.line, fmt.Sprintf("%s already has rules from line %d; merge them", kind.op, first), "keeps only the later ones")
		}
		seen[id.value] = id.line
		var bands []readBand
		if bands, ok = c.readBands(kind); ok && kind.algorithms == "" {
			c.report(mpi.Fault, id.line, fmt.Sprintf("%s has no algorithms to choose from", kind.op), "never uses these rules")
		} else if ok {
			c.checkBands(kind, bands)
		}
	}
	return ok
}

func (c *checker) readBands(kind ruleKind) (bands []readBand, ok bool) {
	count, ok := c.next(fmt.Sprintf("the number of communicator sizes for %s", kind.op))
	if ok && count.value == 0 {
		c.report(mpi.Caution, count.line, fmt.Sprintf("%s has no communicator sizes", kind.op), "uses its own choice")
	}
	for ok && len(bands) < count.value {
		var band readBand
		var rows number
		if band.ranks, ok = c.next(fmt.Sprintf("communicator size %d of the %d that line %d announces", len(bands)+1, count.value, count.line)); ok {
			rows, ok = c.next("the number of rows")
		}
		for ok && len(band.rows) < rows.value {
			var row readRow
			if row, ok = c.readRow(len(band.rows), rows); ok {
				band.rows = append(band.rows, row)
			}
		}
		bands = append(bands, band)
	}
	return bands, ok
}

func (c *checker) readRow(index int, count number) (row readRow, ok bool) {
	which := fmt.Sprintf("row %d of the %d that line %d announces", index+1, count.value, count.line)
	for _, field := range []*number{&row.bytes, &row.algorithm, &row.fanout, &row.segment} {
		if *field, ok = c.next(which); !ok {
			return row, false
		}
	}
	if c.hasFifthColumn && len(c.numbers) > 0 && c.numbers[0].line == row.segment.line {
		c.numbers = c.numbers[1:]
	}
	// The library knows nothing of lines, but a writer who keeps a row to a line
	// and miscounts gets rows that straddle them. After that all is nonsense.
	onItsLine := 0
	for _, n := range c.numbers[:min(len(c.numbers), 4)] {
		if n.line == row.segment.line {
			onItsLine++
		}
	}
	switch {
	case row.bytes.line != row.segment.line && (row.bytes.line == row.algorithm.line || row.fanout.line == row.segment.line):
		c.report(mpi.Fault, row.bytes.line, which+" runs over the end of this line; that count is too high, or a column is missing",
			"takes the following numbers for it, and misreads or ignores the rest")
		return row, false
	case row.bytes.line == row.segment.line && onItsLine == 1:
		c.report(mpi.Fault, row.bytes.line, "the row has a fifth column, which needs a first line of rule-file-version-2",
			"shifts all later numbers by one, and misreads or ignores the rest")
		return row, false
	case index == 0 && row.bytes.value != 0:
		c.report(mpi.Fault, row.bytes.line, fmt.Sprintf("a block's first row must start at 0 bytes, not %d; put \"0 0 0 0\" before it", row.bytes.value), dropsFile)
	}
	return row, true
}

func (b readBand) hasRules() bool {
	return slices.ContainsFunc(b.rows, func(r readRow) bool { return r.algorithm.value != 0 })
}

func (c *checker) checkBands(kind ruleKind, bands []readBand) {
	for i, band := range bands {
		from, to := band.ranks.value, math.MaxInt
		if i+1 < len(bands) {
			to = bands[i+1].ranks.value - 1
		}
		if i > 0 && from <= bands[i-1].ranks.value {
			c.report(mpi.Fault, band.ranks.line, fmt.Sprintf("communicator size %d comes after %d; sort them upwards", from, bands[i-1].ranks.value),
				"stops at the first size that is too large, and never uses one of the two blocks as meant")
		}
		if i == 0 && from > 2 && band.hasRules() {
			c.report(mpi.Fault, band.ranks.line, fmt.Sprintf("the first block of %s, for %d ranks, is unfenced; put a block \"1 1\" with the row \"0 0 0 0\" before it", kind.op, from),
				"uses it on all smaller communicators too")
		}
		if to == math.MaxInt && band.hasRules() {
			c.report(mpi.Caution, band.ranks.line, fmt.Sprintf("the last block of %s is unfenced; end with a block whose row is \"0 0 0 0\"", kind.op),
				fmt.Sprintf("uses it on every communicator of %d ranks or more", from))
		}
		for j, row := range band.rows {
			if j > 0 && row.bytes.value <= band.rows[j-1].bytes.value {
				c.report(mpi.Fault, row.bytes.line, fmt.Sprintf("the row for %d bytes comes after that for %d; sort them upwards", row.bytes.value, band.rows[j-1].bytes.value),
					"stops at the first row that is too large, and never uses one of the two as meant")
			}
			if j == 1 && (kind.op == collectives.Barrier || kind.op == "alltoallv") {
				c.report(mpi.Fault, row.bytes.line, fmt.Sprintf("%s cannot switch on size", kind.op), "always uses the first row")
			}
			c.checkAlgorithm(kind, row, max(from, 2), to)
		}
	}
}

// checkAlgorithm checks a row that applies to a range of rank counts.
func (c *checker) checkAlgorithm(kind ruleKind, row readRow, from, to int) {
	id, line := row.algorithm.value, row.algorithm.line
	if id == 0 {
		return
	}
	name := c.listing(kind.op).AlgorithmName(kind.op, id)
	subject := fmt.Sprintf("%s algorithm %d (%s)", kind.op, id, name)
	switch {
	case name == "":
		c.report(mpi.Fault, line, fmt.Sprintf("unknown %s algorithm id %d", kind.op, id), "fails the first matching call with MPI_ERR_ARG, which ends the job")
		return
	case name == "two_proc" && to > 2:
		c.report(mpi.Fault, line, subject+" reaches communicators of over 2 ranks; fence it with a block at 3", "fails those calls, which ends the job")
	case name == "sparbit" && c.library.description.Version == "":
		c.report(mpi.Caution, line, subject+" needs Open MPI 5", "ends the job in 4.1")
	case from <= to && (!runsOn(kind.op, name, from) || to > from && !runsOn(kind.op, name, from+1)):
		c.report(mpi.Caution, line, subject+" does not run on every rank count of its block", "silently runs another algorithm there")
	}
	if effect := hazard(kind.op, name, row.segment.value); effect != "" {
		c.findings.Add(mpi.Finding{Line: line, Severity: mpi.Caution, Needs: collectives.Fast, Problem: subject + " is unsafe", Effect: effect})
	} else if kind.op.Reduces() {
		c.findings.Add(mpi.Finding{Line: line, Severity: mpi.Remark, Needs: collectives.Strict,
			Problem: subject + " is not reproducible", Effect: "may add floating-point numbers in another order"})
	}
}

// listing returns the library, or else the reference for a collective whose algorithms are not discovered.
func (c *checker) listing(op collectives.Op) Library {
	if c.library.AlgorithmName(op, 1) == "" {
		return Reference()
	}
	return c.library
}

// hazard says how an algorithm outside the strict level breaks a correct program.
func hazard(op collectives.Op, name string, segment int) string {
	if !slices.Contains(segmented[op], name) {
		segment = 0
	}
	const wrongOrder = "gives wrong results for non-commutative operations, with no error"
	switch {
	case op == "allgatherv":
		return "can hang if ranks use send types of different sizes"
	case op == "reduce_scatter_block" && (name == "recursive_doubling" || name == "butterfly"), op == collectives.ReduceScatter && name == "butterfly":
		return "is reported to give wrong results for non-commutative operations on strided types"
	case !slices.Contains(collectives.All(), op) || safety(op, collectives.Candidate{Algorithm: name, SegmentBytes: segment}) != collectives.Fast:
		return ""
	case op.Reduces() && !slices.Contains(strict[op], name):
		return wrongOrder
	case op.Reduces():
		return "is not known to be right with segments for every operation and datatype"
	case op == collectives.Bcast:
		return "truncates data or hangs if ranks describe a message with different datatypes"
	}
	return "reads send arguments that should be ignored, and can then hang, crash or give wrong data"
}
