package pages

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
	"unicode"
)

// Policy lets a page use its own styles, and run or load nothing.
const Policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

//go:embed page.html page.css
var files embed.FS

// Parsed late, so that commands which write no page start sooner.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"evidence": evidenceName,
		"labels":   labels,
		"columns":  func() int { return mostColumns + 1 },
		"next":     func(i int) int { return i + 1 },
		"policy":   func() string { return Policy },
		"anchor":   func(title string) string { return strings.ToLower(strings.ReplaceAll(title, " ", "-")) },
	}).ParseFS(files, "*"))
})

// labels returns the names of a table's columns as CSS variables. That takes far less room than naming each cell.
func labels(head []string) template.CSS {
	var css strings.Builder
	for i, name := range head {
		fmt.Fprintf(&css, "--c%d:'", i+1)
		for _, r := range name {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' {
				css.WriteRune(r)
			} else {
				fmt.Fprintf(&css, `\%x `, r)
			}
		}
		css.WriteString("';")
	}
	return template.CSS(css.String())
}

// WriteHTML writes a document as one file that needs no other.
func WriteHTML(w io.Writer, d Document) error { return page().Execute(w, d) }
