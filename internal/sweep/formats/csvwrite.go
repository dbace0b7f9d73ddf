package formats

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"switchpoint/internal/tuning"
)

// A CSVWriter writes measurements in the form that is read back.
type CSVWriter struct{ rows *csv.Writer }

// NewCSVWriter starts a CSV.
func NewCSVWriter(w io.Writer) (CSVWriter, error) {
	rows := csv.NewWriter(w)
	return CSVWriter{rows}, rows.Write([]string{"collective", "algorithm", "ranks", "nodes", "bytes", "samples", "p25_us", "median_us", "p75_us"})
}

// Write adds a row. What is not known stays empty.
func (w CSVWriter) Write(m tuning.Measurement) error {
	known := func(number float64) string {
		if number == 0 {
			return ""
		}
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return w.rows.Write([]string{string(m.Op), AsText(m.Algorithm), strconv.Itoa(m.Ranks), strconv.Itoa(m.Nodes), strconv.Itoa(m.Bytes),
		known(float64(m.Samples)), known(m.P25), known(m.Median), known(m.P75)})
}

// Flush ends the CSV.
func (w CSVWriter) Flush() error {
	w.rows.Flush()
	return w.rows.Error()
}

// AsText keeps a spreadsheet from running a name as a formula.
func AsText(name string) string {
	if strings.IndexAny(name, formulaStarts) == 0 {
		return "'" + name
	}
	return name
}
