package formats

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

// maxFlows bounds the rows of a traffic file.
const maxFlows = 1 << 22

var (
	errNoTraffic     = errors.New("no traffic was found: write rows of src,dst,bytes[,messages]")
	spreadsheetError = regexp.MustCompile(`^\s*#([A-Z/0]+[!?]|N/A)`)
	// trafficColumns has each column's names.
	trafficColumns = [][]string{{"src", "source", "from"}, {"dst", "dest", "destination", "to"}, {"bytes"}, {"messages", "msgs", "count"}}
)

type trafficReader struct {
	flows     []profile.Flow
	separator string
	// positions has each column's place in a row, or -1. Width is 0 without a header.
	positions []int
	width     int
}

// ReadTraffic reads a CSV of src,dst,bytes[,messages], with or without a header.
func ReadTraffic(path string) ([]profile.Flow, error) {
	r := trafficReader{positions: []int{0, 1, 2, 3}}
	err := eachLine(path, errNoTraffic, r.read)
	if err == nil && len(r.flows) == 0 {
		err = usage.Mark(fmt.Errorf("%s:1: %w", path, errNoTraffic))
	}
	return r.flows, err
}

func (r *trafficReader) read(l line) error {
	if isHeader, err := r.readHeader(l); isHeader || strings.HasPrefix(strings.TrimSpace(l.text), "#") && !spreadsheetError.MatchString(l.text) {
		return err
	}
	separator := r.separator
	for _, mark := range []string{"\t", ";", ","} {
		if strings.Count(l.text, mark) >= 2 {
			separator = cmp.Or(separator, mark)
		}
	}
	fields := cells(l.text, cmp.Or(separator, ","))
	if words := strings.Fields(l.text); len(fields) == 1 && len(words) > 2 && isNumber(words[0]) && isNumber(words[1]) {
		fields = words
	}
	// Titles and notes have no number where a row has one.
	if !slices.ContainsFunc(r.positions[:3], func(i int) bool { return i < len(fields) && isNumber(fields[i]) }) {
		return nil
	}
	for len(fields) > max(r.width, 3) && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	if len(fields) <= slices.Max(r.positions[:3]) || len(fields) > cmp.Or(r.width, len(trafficColumns)) || l.open && len(fields) < r.width {
		return l.errorf("the row has %d columns, so it is cut short or has a stray separator: write src,dst,bytes[,messages]", len(fields))
	} else if len(r.flows) == maxFlows {
		return l.errorf("the limit is %d rows: add up those of one pair, or leave out the lightest", maxFlows)
	}
	r.separator = separator
	src, errSrc := l.amount("src", fields[r.positions[0]], cluster.MaxRanks-1)
	dst, errDst := l.amount("dst", fields[r.positions[1]], cluster.MaxRanks-1)
	bytes, errBytes := l.amount("bytes", fields[r.positions[2]], 1e18)
	messages, errMessages := int64(1), error(nil)
	if i := r.positions[3]; i >= 0 && i < len(fields) && fields[i] != "" {
		messages, errMessages = l.amount("messages", fields[i], 1e18)
	}
	r.flows = append(r.flows, profile.Flow{Src: int(src), Dst: int(dst), Bytes: bytes, Messages: messages})
	return cmp.Or(errSrc, errDst, errBytes, errMessages)
}

func (r *trafficReader) readHeader(l line) (bool, error) {
	if !strings.ContainsFunc(l.text, unicode.IsLetter) {
		return false, nil
	}
	for _, separator := range []string{",", ";", "\t"} {
		names := columnNames(l.text, separator)
		var positions []int
		for _, known := range trafficColumns {
			positions = append(positions, slices.IndexFunc(names, func(name string) bool { return slices.Contains(known, name) }))
		}
		if min(positions[0], positions[1]) < 0 {
			continue
		} else if positions[2] < 0 {
			return true, l.errorf("the header lacks bytes: write src,dst,bytes[,messages]")
		}
		for names[len(names)-1] == "" {
			names = names[:len(names)-1]
		}
		r.separator, r.positions, r.width = separator, positions, len(names)
		return true, nil
	}
	return false, nil
}

// amount reads a number, which a spreadsheet may write as 1.5E+09. In 1.024 the point may group digits.
func (l line) amount(what, text string, most float64) (int64, error) {
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, ",0"), 64)
	_, decimals, _ := strings.Cut(text, ".")
	if number < 0 {
		return 0, l.errorf("%s is negative (%.40s): mend or remove the line", what, text)
	} else if err != nil || !(number <= most) || number != math.Round(number) || decimals == "000" {
		return 0, l.errorf("%s is %.40q, but must be a whole number up to %.0f, in plain digits", what, text, most)
	}
	return int64(number), nil
}
