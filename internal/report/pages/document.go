// Package pages lays reports out once, and writes them as text, Markdown or HTML.
package pages

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
)

// A Document is a page in no format yet.
type Document struct {
	Title, Subtitle string
	Menus           []Menu
	// Lead are the sections that come before the contents. A document without them has no contents.
	Lead, Sections []Section
}

// A Menu is links to the daemon's other pages. A cell without a link is this one.
type Menu struct {
	Label string
	Links []Cell
}

// A Section is a heading and what stands under it.
type Section struct {
	Title    string
	Evidence []report.Evidence
	Blocks   []Block
}

// A Block has one of its fields set. An answer is text that a reader must not miss.
type Block struct {
	Answer, Text, Warning, Code string
	Headlines                   []Headline
	Table                       *Table
	// Only HTML shows the rest.
	Figures []Figure
	Fold    *Fold
	Picker  *Picker
}

// A Picker asks the daemon what changed between two sweeps.
type Picker struct {
	Sweeps   []string
	From, To string
	Safety   collectives.Safety
}

// A Headline is a figure to be seen at a glance.
type Headline struct{ Label, Value, Detail string }

// A Table is rows of cells under a head.
type Table struct {
	Head []string
	Rows [][]Cell
	// Map says that the cells after the first are tiles.
	Map bool
	// Title lets HTML fold a long table away.
	Title string
}

// IsLong reports whether to fold the table.
func (t Table) IsLong() bool { return t.Title != "" && len(t.Rows) > 10 }

// A Cell is text. The rest is for HTML.
type Cell struct {
	Text, Hover, Link string
	Fill              *plot.Colour
	Faint, Code       bool
}

// IsShort reports whether to keep the cell on one line, as a figure with its unit should be.
func (c Cell) IsShort() bool { return len(c.Text) <= 22 && strings.Contains(c.Text, " ") }

// A Figure is a chart with its caption.
type Figure struct {
	Caption string
	plot.Chart
	// MarkName says what the chart's marks are.
	MarkName string
}

// A Fold is figures that can be hidden.
type Fold struct {
	Title, Note string
	Open        bool
	Figures     []Figure
}

func (s *Section) say(format string, args ...any) {
	s.Blocks = append(s.Blocks, Block{Text: fmt.Sprintf(format, args...)})
}

func (s *Section) answer(text string) { s.Blocks = append(s.Blocks, Block{Answer: text}) }

func (s *Section) code(text string) { s.Blocks = append(s.Blocks, Block{Code: text}) }

// filled returns the sections that have something to show.
func filled(sections ...Section) []Section {
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Blocks) == 0 })
}

func (s *Section) table(t Table) {
	if len(t.Rows) > 0 {
		s.Blocks = append(s.Blocks, Block{Table: &t})
	}
}

func (s *Section) figures(figures []Figure) {
	if len(figures) > 0 {
		s.Blocks = append(s.Blocks, Block{Figures: figures})
	}
}

func (t *Table) add(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	t.Rows = append(t.Rows, row)
	return row
}

func evidenceName(e report.Evidence) string { return strings.ReplaceAll(string(e), "_", "-") }
