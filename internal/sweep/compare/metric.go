package compare

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"switchpoint/internal/sys/usage"
)

// maxLineBytes of each line of output are searched for the metric.
const maxLineBytes = 64 << 10

// ParseMetric compiles a pattern whose one group is the figure.
func ParseMetric(pattern string) (*regexp.Regexp, error) {
	metric, err := regexp.Compile(pattern)
	if err == nil && metric.NumSubexp() != 1 {
		err = errors.New("it needs one group in brackets, around the figure")
	}
	if err != nil {
		return nil, usage.Mark(fmt.Errorf(`bad --metric: %w; write it like 'Loop time of (\S+)'`, err))
	}
	return metric, nil
}

// A picker keeps the last figure in a program's output, however long that is.
type picker struct {
	metric *regexp.Regexp
	line   []byte
	last   *string
}

func (p *picker) Write(output []byte) (int, error) {
	if p.metric == nil {
		return len(output), nil
	}
	for piece := range bytes.Lines(output) {
		p.line = append(p.line, piece[:min(len(piece), maxLineBytes-len(p.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			p.endLine()
		}
	}
	return len(output), nil
}

func (p *picker) endLine() {
	if match := p.metric.FindSubmatch(bytes.TrimRight(p.line, "\r\n")); match != nil {
		p.last = new(strings.TrimSpace(string(match[1])))
	}
	p.line = p.line[:0]
}

func (p *picker) figure() (float64, error) {
	if len(p.line) > 0 {
		p.endLine()
	}
	if p.last == nil {
		return 0, failure{fmt.Errorf("no line of the output matches --metric '%s'", p.metric)}
	}
	// Fortran writes the exponents of doubles with a D.
	figure, err := strconv.ParseFloat(strings.Replace(strings.ToLower(*p.last), "d", "e", 1), 64)
	if err != nil || !(figure > 0) || math.IsInf(figure, 0) {
		return 0, failure{fmt.Errorf("--metric picked %q, which is no positive number", *p.last)}
	}
	return figure, nil
}
