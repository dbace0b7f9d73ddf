package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
)

const maxFileBytes, maxLineBytes = 2 << 30, 1 << 20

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

// inFile names the file of an error that is the input's fault.
func inFile(path string, err error) error {
	if problem, isInput := errors.AsType[lineError](err); isInput {
		return usage.Mark(fmt.Errorf("%s:%w", path, problem))
	}
	return err
}

// eachLine reads a file. One with an endless line is taken to be of another kind.
func eachLine(path string, otherKind error, read func(line) error) error {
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
	for err == nil && lines.Scan() {
		current.text = strings.ReplaceAll(lines.Text(), "\u00a0", " ")
		current.number++
		err = read(current)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return usage.Mark(fmt.Errorf("%s:%d: %w, and a line is over the limit of %s", path, current.number+1, otherKind, units.Bytes(maxLineBytes)))
	} else if lines.Err() != nil {
		return usage.Mark(fmt.Errorf("%s: %w", path, lines.Err()))
	}
	return inFile(path, err)
}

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
