package pages

import (
	"embed"
	"html/template"
	"io"
	"strings"
	"sync"
)

// Policy lets a page use its own styles, and run or load nothing.
const Policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

//go:embed page.html page.css
var files embed.FS

// Parsed late, so that commands which write no page start sooner.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"evidence": evidenceName,
		"policy":   func() string { return Policy },
		"anchor":   func(title string) string { return strings.ToLower(strings.ReplaceAll(title, " ", "-")) },
	}).ParseFS(files, "*"))
})

// WriteHTML writes a document as one file that needs no other.
func WriteHTML(w io.Writer, d Document) error { return page().Execute(w, d) }
