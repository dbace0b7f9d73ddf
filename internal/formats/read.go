// Package formats reads the output of other benchmarks, and reads and writes
// our own CSV. Whatever surrounds a table is skipped; whatever is doubtful
// within one is an error with its file and line, never a guess.
package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/textfile"
	"switchpoint/internal/tuning"
	"switchpoint/internal/units"
	"switchpoint/internal/usage"
)

const (
	maxFileBytes = 2 << 30
	maxLineBytes = 1 << 20
	// maxBytes admits the sizes of large-count benchmarks.
	maxBytes = 1 << 40
)

// ErrNoTable says that a file holds nothing that can be read.
var ErrNoTable = errors.New("no OSU, IMB or CSV table was found")

// A Reader reads files of measurements.
type Reader struct {
	// Ranks, PPN and Algorithm stand in for what a table does not say.
	Ranks, PPN int
	Algorithm  string
	// AnyRanks lets a table leave its rank count open, as 0.
	AnyRanks bool
	// Add is given each measurement.
	Add func(tuning.Measurement) error
	// Skip is told of each table or row of an operation that cannot be used.
	Skip func(operation string)
}

// A line is one line of a file.
type line struct {
	text   string
	number int
	// open says that the file ends here without a line break.
	open bool
}

// A lineError is a fault of the input.
type lineError struct {
	line  int
	cause string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.cause) }

func (l line) errorf(format string, args ...any) error {
	return lineError{l.number, fmt.Sprintf(format, args...)}
}

// ReadFile reads every table of a file. Errors of the input are marked as usage.
func (r Reader) ReadFile(path string) error {
	file, err := textfile.Open(path, maxFileBytes)
	if err != nil {
		return usage.Mark(err)
	}
	defer file.Close()
	var current line
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// Excel for the Mac ends a CSV's lines with CR alone.
		end := bytes.IndexAny(data, "\r\n")
		if current.open = end < 0; end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
			return end + 1, data[:end], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	tables, sheet := &tableReader{Reader: r}, &csvReader{Reader: r}
	for err == nil && lines.Scan() {
		current.text = strings.ReplaceAll(lines.Text(), "\u00a0", " ")
		current.number++
		var isCSV bool
		if isCSV, err = sheet.read(current); !isCSV {
			err = tables.read(current)
		}
	}
	if err == nil {
		err = errors.Join(tables.end(), sheet.end())
	}
	switch problem, isInput := errors.AsType[lineError](err); {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return usage.Mark(fmt.Errorf("%s:%d: %w, and a line is over the limit of %s", path, current.number+1, ErrNoTable, units.Bytes(maxLineBytes)))
	case lines.Err() != nil:
		return usage.Mark(fmt.Errorf("%s: %w", path, lines.Err()))
	case isInput:
		return usage.Mark(fmt.Errorf("%s:%w", path, problem))
	case err == nil && !tables.found && sheet.header.number == 0:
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

// whole reads a count or a size. Spreadsheets may add ".0".
func (l line) whole(what, text string, least, most int) (int, error) {
	number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSuffix(text, ".0"), ",0"))
	if err != nil || number < least || number > most {
		return 0, l.errorf("%s is %q, but must be a whole number from %d to %d, in plain digits", what, text, least, most)
	}
	return number, nil
}

// positive reads a time or a rate. Zero is left for the caller to judge.
func (l line) positive(what, text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return 0, l.errorf("%s is %q, which is not a number: mend or remove the line", what, text)
	case number < 0:
		return 0, l.errorf("%s is negative (%s): mend or remove the line", what, text)
	case number != 0 && (number < 1e-9 || number > 1e15):
		return 0, l.errorf("%s is %s, which no benchmark measures: mend or remove the line", what, text)
	}
	return number, nil
}

// add passes a measurement on. An empty call may take no time, and tells nothing.
func (r Reader) add(l line, m tuning.Measurement) error {
	switch {
	case m.Median == 0 && m.Bytes == 0:
		return nil
	case m.Median == 0:
		return l.errorf("the time is 0: print more digits, or remove the line")
	case m.Op == collectives.Barrier:
		m.Bytes = 0
	}
	return r.Add(m)
}

// nodes returns how many nodes some ranks take, with one a node by default.
func (r Reader) nodes(ranks int) int {
	ppn := max(r.PPN, 1)
	return (ranks + ppn - 1) / ppn
}
