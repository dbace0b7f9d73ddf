package pages

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"switchpoint/internal/report"
)

// A Format is a way to write a report.
type Format struct {
	Name, Extension, MediaType string
	// Write takes the menus of the daemon's page. A report that has none links to nothing.
	Write func(io.Writer, report.Report, ...Menu) error
}

func laidOut(write func(io.Writer, Document) error) func(io.Writer, report.Report, ...Menu) error {
	return func(w io.Writer, r report.Report, menus ...Menu) error { return write(w, Of(r, menus...)) }
}

// Formats returns all formats, the usual one first.
func Formats() []Format {
	return []Format{
		{"text", ".txt", "text/plain", laidOut(WriteText)},
		{"markdown", ".md", "text/markdown", laidOut(writeMarkdown)},
		{"html", ".html", "text/html", laidOut(WriteHTML)},
		{"csv", ".csv", "text/csv", writeCSV},
		{"json", ".json", "application/json", func(w io.Writer, r report.Report, _ ...Menu) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(r)
		}},
	}
}

// ParseFormat returns the format of a name or of a file's extension.
func ParseFormat(name string) (Format, error) {
	for _, f := range Formats() {
		if name == f.Name || "."+strings.TrimPrefix(name, ".") == f.Extension {
			return f, nil
		}
	}
	return Format{}, fmt.Errorf("unknown format %q: choose text, markdown, html, csv or json", name)
}
