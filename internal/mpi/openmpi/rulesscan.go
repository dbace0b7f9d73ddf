package openmpi

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"switchpoint/internal/mpi"
)

// A number is one that the library reads from a rules file.
type number struct{ value, line int }

var (
	// cNumber is what scanf's %li takes. The library skips all other bytes.
	cNumber     = regexp.MustCompile(`[+-]?(?:0[xX][0-9a-fA-F]+|0[0-7]*|[0-9]+)`)
	plainNumber = regexp.MustCompile(`^[+-]?(?:0+[0-7]?|[1-9][0-9]*|0[xX][0-9a-fA-F]+)$`)
	versionLine = regexp.MustCompile(`rule-file-version-(\d+)`)
)

// A checker walks a rules file as the library does, and collects findings.
type checker struct {
	library  Library
	findings mpi.Findings
	numbers  []number
	lastLine int
	// hasFifthColumn says that the file is of version 2.
	hasFifthColumn bool
}

func (c *checker) report(severity mpi.Severity, line int, problem, effect string) {
	c.findings.Add(mpi.Finding{Line: line, Severity: severity, Problem: problem, Effect: effect})
}

const dropsFile = "ignores the whole file, without a word"

// scan finds the numbers of a file, and reports whether it can be read at all.
func (c *checker) scan(text string) bool {
	if strings.Contains(text, "\x00") {
		c.report(mpi.Fault, 1, "the file is UTF-16 or binary; save it as plain text", "reads each digit as a number of its own")
		return false
	}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if match := versionLine.FindStringSubmatch(line); match != nil {
			if !c.readVersion(i+1, match[1], strings.HasPrefix(text, match[0])) {
				return false
			}
			line = strings.Replace(line, match[0], "", 1)
		}
		for _, word := range strings.Fields(strings.TrimPrefix(line, "\ufeff")) {
			c.scanWord(i+1, word)
		}
	}
	return true
}

func (c *checker) readVersion(line int, version string, atStart bool) bool {
	const needs = "a version line needs Open MPI 4.1.8 or 5.0.7"
	switch {
	case !atStart:
		c.report(mpi.Fault, line, "the version line must be the file's very first bytes, with no byte-order mark", dropsFile)
		return false
	case c.library.description.Version == "":
		c.report(mpi.Caution, line, needs, dropsFile+", if it is older")
	case !c.library.readsMaxRequests():
		c.report(mpi.Fault, line, needs+", and this is "+c.library.description.Version, dropsFile)
	}
	c.hasFifthColumn = version != "0" && version != "1"
	return true
}

func (c *checker) scanWord(line int, word string) {
	var read []string
	for _, text := range cNumber.FindAllString(word, -1) {
		value, _ := strconv.ParseInt(text, 0, 64) // like scanf, it gives the limit for what is beyond
		c.numbers, c.lastLine = append(c.numbers, number{int(value), line}), line
		read = append(read, fmt.Sprint(value))
	}
	effect := "reads it as " + strings.Join(read, " and ")
	switch {
	case plainNumber.MatchString(word):
	case len(read) == 0:
		c.report(mpi.Caution, line, fmt.Sprintf("%.40q is not a number; put comments behind a #", word), "skips it")
	case strings.Trim(word, "0123456789") == "":
		c.report(mpi.Fault, line, fmt.Sprintf("%.40s has a leading zero, which makes it octal; remove the zero", word), effect)
	case len(read) == 1 && plainNumber.MatchString(strings.TrimRight(word, ",;")):
	default:
		c.report(mpi.Fault, line, fmt.Sprintf("%.40q is not a plain number; write it out in digits", word), effect)
	}
}

// next takes a number, and reports why the library would give up if it cannot.
func (c *checker) next(what string) (number, bool) {
	if len(c.numbers) == 0 {
		c.report(mpi.Fault, max(c.lastLine, 1), "the file ends where "+what+" should be; a count is too high, or lines are missing", dropsFile)
		return number{}, false
	}
	n := c.numbers[0]
	c.numbers = c.numbers[1:]
	if n.value < 0 {
		c.report(mpi.Fault, n.line, fmt.Sprintf("%s is negative (%d)", what, n.value), dropsFile)
	}
	return n, n.value >= 0
}
