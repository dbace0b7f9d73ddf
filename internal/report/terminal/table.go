// Package terminal writes results for people to read.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"switchpoint/internal/fit/stats"
)

// A page is text in which lines of tab-separated cells line up as tables.
type page struct {
	text  strings.Builder
	table *tabwriter.Writer
}

func newPage() *page {
	p := &page{}
	p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	return p
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p.table, format+"\n", args...) }

func (p *page) String() string {
	_ = p.table.Flush() // a strings.Builder cannot fail
	return p.text.String()
}

func interval(gain *stats.Gain) string {
	if gain == nil {
		return "-"
	}
	return gain.String()
}

// WriteTable lines some rows up in columns.
func WriteTable(w io.Writer, rows [][]string) {
	p := newPage()
	for _, row := range rows {
		p.line("%s", strings.Join(row, "\t"))
	}
	fmt.Fprint(w, p)
}
