package formats

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

// The columns, with the required ones first.
const (
	collectiveColumn = iota
	algorithmColumn
	ranksColumn
	bytesColumn
	medianColumn
	nodesColumn
	samplesColumn
	p25Column
	p75Column
	requiredColumns = nodesColumn
)

var columns = []string{"collective", "algorithm", "ranks", "bytes", "median_us", "nodes", "samples", "p25_us", "p75_us"}

// otherOperation matches the operations that are real, but cannot be tuned.
var otherOperation = regexp.MustCompile(`^(i?(neighbor_)?((all)?(gather|reduce)|alltoall|barrier|bcast|scatter|reduce_scatter(_block)?|(ex)?scan)[vw]?|sendrecv|exchange|pingping)$`)

// formulaStarts are what makes a spreadsheet run a cell instead of showing it.
const formulaStarts = "=+-@"

// A csvReader reads the lines from a CSV header on.
type csvReader struct {
	Reader
	header    line
	separator string
	// positions has each column's place in a row, or -1.
	positions []int
	width     int
	rows      int
	// decimalMark is the one that the file has used so far.
	decimalMark string
}

func cells(text, separator string) []string {
	fields := strings.Split(text, separator)
	if strings.Contains(text, `"`) {
		quoted := csv.NewReader(strings.NewReader(text))
		quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = rune(separator[0]), true, separator != "\t"
		fields, _ = quoted.Read() // lazy quotes accept any line
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields
}

// columnNames reads "Median (us)" as median_us.
func columnNames(text, separator string) []string {
	names := cells(strings.ToLower(text), separator)
	for i, name := range names {
		names[i] = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
	}
	return names
}

// read reports whether the line belongs to a CSV.
func (r *csvReader) read(l line) (bool, error) {
	if r.header.number == 0 {
		return r.readHeader(l)
	}
	fields := cells(l.text, r.separator)
	cell := func(column int) string {
		if i := r.positions[column]; i >= 0 && i < len(fields) {
			return fields[i]
		}
		return ""
	}
	name := strings.ToLower(cell(collectiveColumn))
	op, usable := operation(name)
	fits := len(fields) >= r.width && !slices.ContainsFunc(fields[r.width:], func(field string) bool { return field != "" })
	switch {
	case usable && fits:
		m, err := r.measurement(l, cell)
		if m.Op = op; err != nil {
			return true, err
		}
		r.rows++
		return true, r.add(l, m, Kind{})
	case !fits && (slices.ContainsFunc(fields, isOperation) || l.open && r.startsARow(fields)):
		return true, l.errorf("the row has %d columns and the header %d, so it is cut short or has a stray %q: mend or remove the line",
			len(fields), r.width, r.separator)
	case fits && isNumber(cell(bytesColumn)) && isNumber(cell(ranksColumn)):
		if !otherOperation.MatchString(name) {
			return true, l.errorf("%.40q is no collective: write one of %v, or remove the line", name, collectives.All())
		}
		r.rows++
		r.Omit(Omission{What: name, Why: NotTuned, Rows: 1})
		return true, nil
	}
	// Files that were joined may each have a header of their own.
	_, err := r.readHeader(l)
	return true, err
}

func isOperation(text string) bool {
	_, usable := operation(strings.ToLower(text))
	return usable
}

// startsARow reports whether some fields are the beginning of a row.
func (r *csvReader) startsARow(fields []string) bool {
	return isNumber(fields[0]) && len(fields) > 1 || fields[0] != "" &&
		slices.ContainsFunc(usable, func(op collectives.Op) bool { return strings.HasPrefix(string(op), fields[0]) })
}

// readHeader takes a line for the header if it names two of the required columns.
func (r *csvReader) readHeader(l line) (bool, error) {
	for _, separator := range []string{",", ";", "\t"} {
		if !strings.Contains(l.text, separator) {
			continue
		}
		names := columnNames(l.text, separator)
		positions := make([]int, len(columns))
		var missing []string
		for column, name := range columns {
			if positions[column] = slices.Index(names, name); positions[column] < 0 && column < requiredColumns {
				missing = append(missing, name)
			}
		}
		if len(missing) > requiredColumns-2 {
			continue
		}
		if len(missing) > 0 {
			return true, l.errorf("the header lacks %s: a CSV needs the columns %v", strings.Join(missing, " and "), columns[:requiredColumns])
		}
		for column, name := range columns {
			if slices.Contains(names[positions[column]+1:], name) {
				return true, l.errorf("two columns are called %s: remove one", name)
			}
		}
		for names[len(names)-1] == "" {
			names = names[:len(names)-1]
		}
		r.header, r.separator, r.positions, r.width = l, separator, positions, len(names)
		return true, nil
	}
	return false, nil
}

func (r *csvReader) end() error {
	if r.header.number > 0 && r.rows == 0 {
		return r.header.errorf("the table is cut short: no row follows its header")
	}
	return nil
}

func (r *csvReader) measurement(l line, cell func(int) string) (m tuning.Measurement, err error) {
	whole := func(column, least, most, missing int) int {
		if cell(column) == "" && column >= requiredColumns {
			return missing
		}
		number, problem := l.whole(columns[column], cell(column), least, most)
		err = cmp.Or(err, problem)
		return number
	}
	micros := func(column int) float64 {
		if cell(column) == "" && column >= requiredColumns {
			return 0
		}
		number, problem := r.decimal(l, columns[column], cell(column))
		err = cmp.Or(err, problem)
		return number
	}
	m.Ranks = whole(ranksColumn, 1, cluster.MaxRanks, 0)
	m.Nodes = whole(nodesColumn, 1, m.Ranks, r.nodes(m.Ranks))
	m.Bytes, m.Samples = whole(bytesColumn, 0, maxBytes, 0), whole(samplesColumn, 0, maxBytes, 0)
	m.P25, m.Median, m.P75 = micros(p25Column), micros(medianColumn), micros(p75Column)

	const maxNameBytes = 200
	m.Algorithm = cell(algorithmColumn)
	if guarded, ok := strings.CutPrefix(m.Algorithm, "'"); ok && strings.IndexAny(guarded, formulaStarts) == 0 {
		m.Algorithm = guarded
	}
	if strings.EqualFold(m.Algorithm, "default") {
		m.Algorithm = "default"
	}
	if m.Algorithm == "" || len(m.Algorithm) > maxNameBytes || strings.ContainsFunc(m.Algorithm, unicode.IsControl) {
		err = cmp.Or(err, l.errorf("the algorithm must be a name of 1 to %d bytes, or \"default\"", maxNameBytes))
	}
	return m, err
}

// decimal reads a time. Files with semicolons may have decimal commas, but one
// that has both marks uses one of them to group digits, and nothing says which.
func (r *csvReader) decimal(l line, what, text string) (float64, error) {
	for _, mark := range []string{".", ","} {
		if !strings.Contains(text, mark) {
			continue
		}
		if r.decimalMark = cmp.Or(r.decimalMark, mark); (mark != r.decimalMark || mark == r.separator) && isNumber(text) {
			return 0, l.errorf("%s is %q, where %q could be a decimal mark or group digits: save the file with plain decimal points", what, text, mark)
		}
	}
	return l.positive(what, strings.Replace(text, ",", ".", 1))
}
