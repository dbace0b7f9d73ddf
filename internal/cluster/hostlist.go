package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxNodes bounds lists of hosts.
const MaxNodes = 1 << 17

var (
	listItem     = regexp.MustCompile(`(\[[^\]]*\]|[^,\s])+`)
	numberRange  = regexp.MustCompile(`^\s*(\d{1,9})(?:-(\d{1,9}))?\s*$`)
	numberedName = regexp.MustCompile(`^(.*?)(\d{1,9})$`)
)

// Expand reads a list in Slurm's notation, such as "n[01-04,09],login".
func Expand(list string) (names []string, err error) {
	for _, item := range listItem.FindAllString(list, -1) {
		if names, err = expand(names, "", item); err != nil {
			return nil, fmt.Errorf("bad list of hosts %.60q: %w", list, err)
		}
	}
	return names, nil
}

func expand(names []string, prefix, rest string) (_ []string, err error) {
	before, inside, open := strings.Cut(rest, "[")
	ranges, after, closed := strings.Cut(inside, "]")
	switch {
	case len(names) >= MaxNodes || len(prefix) > 255:
		return nil, fmt.Errorf("the limit is %d names of 255 bytes", MaxNodes)
	case !open && hostName.MatchString(prefix+rest):
		return append(names, prefix+rest), nil
	case !closed:
		return nil, errors.New("write it like n[01-04,09],login")
	}
	for text := range strings.SplitSeq(ranges, ",") {
		ends := numberRange.FindStringSubmatch(text)
		if ends == nil {
			return nil, fmt.Errorf("%.20q is no range: write it like 01-04", text)
		}
		first, _ := strconv.Atoi(ends[1])
		last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
		if last < first {
			return nil, fmt.Errorf("%s runs backwards", text)
		}
		for n := first; n <= last; n++ {
			if names, err = expand(names, fmt.Sprintf("%s%s%0*d", prefix, before, len(ends[1]), n), after); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// Compress writes a list that Expand reads back in the same order.
func Compress(names []string) string {
	type item struct {
		prefix string
		ranges []string
	}
	var items []item
	for len(names) > 0 {
		parts := numberedName.FindStringSubmatch(names[0])
		if parts == nil {
			items, names = append(items, item{prefix: names[0]}), names[1:]
			continue
		}
		first, _ := strconv.Atoi(parts[2])
		digits := func(offset int) string { return fmt.Sprintf("%0*d", len(parts[2]), first+offset) }
		length := 1
		for length < len(names) && names[length] == parts[1]+digits(length) {
			length++
		}
		if last := len(items) - 1; last < 0 || items[last].prefix != parts[1] || items[last].ranges == nil {
			items = append(items, item{prefix: parts[1]})
		}
		last := &items[len(items)-1]
		last.ranges, names = append(last.ranges, strings.Join(slices.Compact([]string{digits(0), digits(length - 1)}), "-")), names[length:]
	}
	texts := make([]string, len(items))
	for i, item := range items {
		numbers := strings.Join(item.ranges, ",")
		if strings.ContainsAny(numbers, ",-") {
			numbers = "[" + numbers + "]"
		}
		texts[i] = item.prefix + numbers
	}
	return strings.Join(texts, ",")
}
