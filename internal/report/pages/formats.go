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
	Write                      func(io.Writer, report.Report, ...Cell) error
}

func laidOut(write func(io.Writer, Document) error) func(io.Writer, report.Report, ...Cell) error {
	return func(w io.Writer, r report.Report, links ...Cell) error {
		document := Of(r)
		document.Links = links
		return write(w, document)
	}
}

// Formats returns all formats, the usual one first.
func Formats() []Format {
	return []Format{
		{"text", ".txt", "text/plain", laidOut(WriteText)},
		{"markdown", ".md", "text/markdown", laidOut(writeMarkdown)},
		{"html", ".html", "text/html", laidOut(WriteHTML)},
		{"csv", ".csv", "text/csv", writeCSV},
		{"json", ".json", "application/json", func(w io.Writer, r report.Report, _ ...Cell) error {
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
