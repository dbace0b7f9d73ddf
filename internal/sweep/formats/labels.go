package formats

import (
	"regexp"
	"strings"
)

var (
	// opening matches the first lines of a benchmark's output, and takes what stands before them. Launchers
	// and loggers end a label with a bracket, a colon or a time zone.
	opening = regexp.MustCompile(`(?i)^(.{0,200}?[\]:>|Z])?\s*#\s*(?:OSU |OMB|Benchmarking |Intel ?\(R\) MPI Bench)`)
	// changing are the parts of a label that may differ from line to line.
	changing = regexp.MustCompile(`\s*\d+|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b`)
	colour   = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
)

// A labeller takes off what a launcher has put before each line, such as "0: ", "[0] " or "[1,0]<stdout>:".
// Each launcher has its own forms, and some take a pattern from the user, so it learns the form from a title.
type labeller struct {
	shape string
	label *regexp.Regexp
}

func (b *labeller) strip(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colour.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "#") {
		if match := opening.FindStringSubmatch(text); match != nil {
			b.learn(strings.TrimSpace(match[1]))
		}
	}
	if b.shape != "" {
		if end := b.label.FindStringIndex(text); end != nil {
			// Open MPI's XML closes each line too.
			text = strings.TrimSuffix(strings.TrimSuffix(text[end[1]:], "</stdout>"), "&#010;")
		}
	}
	return strings.TrimSpace(text)
}

func (b *labeller) learn(label string) {
	shape := changing.ReplaceAllStringFunc(regexp.QuoteMeta(strings.ToValidUTF8(label, "\ufffd")), func(part string) string {
		if part[len(part)-1] <= '9' {
			return `\s*\d+`
		}
		return `[A-Z][a-z]{2}`
	})
	if shape != b.shape {
		b.shape, b.label = shape, regexp.MustCompile(`^\s*`+shape)
	}
}
