// Package formats reads the output of other benchmarks, and reads and writes
// our own CSV. Whatever surrounds a table is skipped; whatever is doubtful
// within one is an error with its file and line, never a guess.
package formats

import (
	"errors"
	"fmt"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// maxBytes admits the sizes of large-count benchmarks.
const maxBytes = 1 << 40

// ErrNoTable says that a file holds nothing that can be read.
var ErrNoTable = errors.New("no OSU, IMB or CSV table was found")

// A Reader reads files of measurements.
type Reader struct {
	// Ranks, PPN and Algorithm stand in for what a table does not say.
	Ranks, PPN int
	Algorithm  string
	// AnyRanks lets a table leave its rank count open, as 0.
	AnyRanks bool
	// Add is given each measurement, and Omit is told of each row that is left out.
	Add  func(tuning.Measurement, Kind) error
	Omit func(Omission)
}

// ReadFile reads every table of a file. Errors of the input are marked as usage.
func (r Reader) ReadFile(path string) error {
	tables, sheet := &tableReader{Reader: r}, &csvReader{Reader: r}
	err := eachLine(path, ErrNoTable, func(l line) error {
		if isCSV, err := sheet.read(l); isCSV {
			return err
		}
		return tables.read(l)
	})
	if err == nil {
		err = inFile(path, errors.Join(tables.end(), sheet.end()))
	}
	if err == nil && !tables.found && sheet.header.number == 0 {
		return usage.Mark(fmt.Errorf("%s:1: %w; a CSV needs the columns %v", path, ErrNoTable, columns[:requiredColumns]))
	}
	return err
}

// operation returns the operation with a name, if it is one that can be used.
func operation(name string) (collectives.Op, bool) {
	op := collectives.Op(name)
	return op, slices.Contains(usable, op)
}

var usable = append(collectives.All(), bench.PingPong, bench.Window, bench.Gap, bench.Overhead, bench.ReduceLocal)

// add passes a measurement on. An empty call may take no time, and tells nothing.
func (r Reader) add(l line, m tuning.Measurement, kind Kind) error {
	switch {
	case m.Median == 0 && m.Bytes == 0:
		return nil
	case m.Median == 0:
		return l.errorf("the time is 0: print more digits, or remove the line")
	case !m.Op.HasSize():
		m.Bytes = 0
	}
	return r.Add(m, kind)
}

// nodes returns how many nodes some ranks take, with one a node by default.
func (r Reader) nodes(ranks int) int {
	ppn := max(r.PPN, 1)
	return (ranks + ppn - 1) / ppn
}
