package pages

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"switchpoint/internal/report/terminal"
)

// A dialect is how plain text or Markdown writes each part of a document.
type dialect struct {
	title, heading, warning string
	escape                  func(string) string
	table                   func(w io.Writer, rows [][]string)
}

// WriteText writes a document for a terminal.
func WriteText(w io.Writer, d Document) error {
	return dialect{"%s\n", "\n== %s ==\n", "\nWARNING: %s\n", oneLine, terminal.WriteTable}.write(w, d)
}

// markup is what Markdown would not take for text. An underscore within a word is safe.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~#$]|\\b_+|_+\\b|^[-+]|://")

func writeMarkdown(w io.Writer, d Document) error {
	escape := func(text string) string {
		return markup.ReplaceAllStringFunc(oneLine(text), func(signs string) string { return `\` + strings.Join(strings.Split(signs, ""), `\`) })
	}
	return dialect{"# %s\n\n", "\n## %s\n", "\n**Warning:** %s\n", escape, func(w io.Writer, rows [][]string) {
		for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
			fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
		}
	}}.write(w, d)
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func (l dialect) write(out io.Writer, d Document) error {
	w := bufio.NewWriter(out)
	fmt.Fprintf(w, l.title+"%s\n", l.escape(d.Title), l.escape(d.Subtitle))
	for _, s := range slices.Concat(d.Lead, d.Sections) {
		title := s.Title
		for _, e := range s.Evidence {
			title += " (" + evidenceName(e) + ")"
		}
		var body bytes.Buffer
		for _, b := range s.Blocks {
			l.block(&body, b)
		}
		if body.Len() > 0 {
			fmt.Fprintf(w, l.heading+"%s", l.escape(title), &body)
		}
	}
	return w.Flush()
}

func (l dialect) block(w io.Writer, b Block) {
	switch {
	case b.Answer+b.Text != "":
		fmt.Fprintf(w, "\n%s\n", l.escape(b.Answer+b.Text))
	case b.Warning != "":
		fmt.Fprintf(w, l.warning, l.escape(b.Warning))
	case b.Code != "":
		fmt.Fprintln(w)
		for line := range strings.Lines(b.Code) {
			fmt.Fprintln(w, "   ", strings.TrimSpace(oneLine(line)))
		}
	case b.Headlines != nil:
		fmt.Fprintln(w)
		for _, h := range b.Headlines {
			fmt.Fprintf(w, "- %s\n", l.escape(h.Label+": "+h.Value+"; "+h.Detail))
		}
	case b.Table != nil:
		rows := [][]string{nil}
		for _, name := range b.Table.Head {
			rows[0] = append(rows[0], l.escape(name))
		}
		for _, cells := range b.Table.Rows {
			var row []string
			for _, c := range cells {
				row = append(row, l.escape(c.Text))
			}
			rows = append(rows, row)
		}
		fmt.Fprintln(w)
		l.table(w, rows)
	}
}
