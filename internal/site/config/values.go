package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/units"
)

// These types are flag values too, so that a setting is read and checked in
// the same way wherever it comes from.

// flagText spells a TOML value as a flag would.
func flagText(value any) string {
	list, isList := value.([]any)
	if !isList {
		return fmt.Sprint(value)
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = fmt.Sprint(item)
	}
	return strings.Join(items, ",")
}

// ParseList reads a list with commas between its items, dropping repeats.
func ParseList[T comparable](text string, parse func(string) (T, error)) ([]T, error) {
	var items []T
	for field := range strings.SplitSeq(text, ",") {
		item, err := parse(strings.TrimSpace(field))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items, nil
}

func join[T any](items []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(items), "[]"), " ", ",")
}

// A Path names a file. A leading ~/ is the user's home.
type Path string

func (p *Path) Set(text string) error {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		text = filepath.Join(os.Getenv("HOME"), rest)
	}
	*p = Path(text)
	return nil
}
func (p *Path) UnmarshalTOML(value any) error { return p.Set(flagText(value)) }
func (p *Path) String() string                { return string(*p) }
func (*Path) Type() string                    { return "file" }

// A Name names a partition.
type Name string

func (n *Name) Set(text string) error {
	const maxBytes = 64
	if text == "" || len(text) > maxBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("bad name %q: it must have 1 to %d bytes, and no control characters", text, maxBytes)
	}
	*n = Name(text)
	return nil
}
func (n *Name) UnmarshalTOML(value any) error { return n.Set(flagText(value)) }
func (n *Name) String() string                { return string(*n) }
func (*Name) Type() string                    { return "name" }

// A Safety is a safety level.
type Safety collectives.Safety

func (s *Safety) Set(text string) error {
	level, err := collectives.ParseSafety(text)
	*s = Safety(level)
	return err
}
func (s *Safety) UnmarshalTOML(value any) error { return s.Set(flagText(value)) }
func (s *Safety) String() string                { return string(*s) }
func (*Safety) Type() string                    { return "level" }

// Counts are numbers of ranks.
type Counts []int

func (c *Counts) Set(text string) (err error) {
	*c, err = ParseList(text, func(field string) (int, error) {
		count, err := strconv.Atoi(field)
		if err != nil || count < 1 || count > cluster.MaxRanks {
			return 0, fmt.Errorf("bad count %q: it must be a whole number from 1 to %d", field, cluster.MaxRanks)
		}
		return count, nil
	})
	return err
}
func (c *Counts) UnmarshalTOML(value any) error { return c.Set(flagText(value)) }
func (c *Counts) String() string                { return join(*c) }
func (*Counts) Type() string                    { return "counts" }

// Collectives are collectives, in alphabetical order.
type Collectives []collectives.Op

func (c *Collectives) Set(text string) (err error) {
	*c, err = ParseList(text, collectives.ParseOp)
	slices.Sort(*c)
	return err
}
func (c *Collectives) UnmarshalTOML(value any) error { return c.Set(flagText(value)) }
func (c *Collectives) String() string                { return join(*c) }
func (*Collectives) Type() string                    { return "names" }

// A Size is a number of bytes.
type Size int

func (s *Size) UnmarshalTOML(value any) error {
	bytes, err := units.ParseBytes(flagText(value))
	*s = Size(bytes)
	return err
}

// A SizeRange is the sizes from Min to Max, both included.
type SizeRange struct{ Min, Max int }

func (r *SizeRange) Set(text string) (err error) {
	from, to, isRange := strings.Cut(text, ":")
	if !isRange {
		to = from
	}
	if strings.Contains(text, ",") {
		return fmt.Errorf("bad sizes %q: give a range, like 8:1MiB", text)
	}
	if r.Min, err = units.ParseBytes(from); err != nil {
		return err
	}
	if r.Max, err = units.ParseBytes(to); err != nil {
		return err
	}
	if r.Min > r.Max || r.Max == 0 {
		return fmt.Errorf("bad sizes %q: give the smallest and then the largest, like 8:1MiB", text)
	}
	return nil
}
func (r *SizeRange) UnmarshalTOML(value any) error { return r.Set(flagText(value)) }
func (r *SizeRange) String() string                { return units.Exact(r.Min) + ":" + units.Exact(r.Max) }
func (*SizeRange) Type() string                    { return "from:to" }

// A Duration is a positive length of time.
type Duration time.Duration

func (d *Duration) Set(text string) error {
	const longest = 30 * 24 * time.Hour
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 || parsed > longest {
		return fmt.Errorf("bad duration %q: write it like 90s, 10m or 2h, up to 720h", text)
	}
	*d = Duration(parsed)
	return nil
}
func (d *Duration) UnmarshalTOML(value any) error { return d.Set(flagText(value)) }
func (d *Duration) String() string                { return time.Duration(*d).String() }
func (*Duration) Type() string                    { return "duration" }

// A Fraction lies from 0 up to 1.
type Fraction float64

func (f *Fraction) Set(text string) error {
	text, percent := strings.CutSuffix(text, "%")
	parsed, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if percent {
		parsed /= 100
	}
	if err != nil || !(parsed >= 0 && parsed < 1) {
		return errors.New(`bad fraction: write 20 percent as 0.2 or "20%"`)
	}
	*f = Fraction(parsed)
	return nil
}
func (f *Fraction) UnmarshalTOML(value any) error { return f.Set(flagText(value)) }
func (f *Fraction) String() string                { return fmt.Sprintf("%.4g%%", 100*float64(*f)) }
func (*Fraction) Type() string                    { return "fraction" }

// A Whole is a count of nodes or days, where 0 stands for no limit.
type Whole int

func (w *Whole) UnmarshalTOML(value any) error {
	const most = 100_000
	count, err := strconv.Atoi(flagText(value))
	if *w = Whole(count); err != nil || count < 0 || count > most {
		return fmt.Errorf("bad number %q: it must be a whole number from 0 to %d", flagText(value), most)
	}
	return nil
}

// DaysAgo returns the time so many days ago, or the zero time for no limit.
func (w Whole) DaysAgo() time.Time {
	if w == 0 {
		return time.Time{}
	}
	return time.Now().AddDate(0, 0, -int(w))
}

// An Amount is a number of node-hours, where 0 stands for no limit.
type Amount float64

func (a *Amount) UnmarshalTOML(value any) error {
	const most = 1e6
	parsed, err := strconv.ParseFloat(flagText(value), 64)
	if *a = Amount(parsed); err != nil || !(parsed >= 0 && parsed <= most) {
		return fmt.Errorf("bad amount %q: it must be a number from 0 to %.0f", flagText(value), most)
	}
	return nil
}

// A Reach is how many times their nodes the largest measured layouts may serve.
type Reach float64

func (r *Reach) UnmarshalTOML(value any) error {
	const most = 16
	parsed, err := strconv.ParseFloat(flagText(value), 64)
	if *r = Reach(parsed); err != nil || !(parsed >= 1 && parsed <= most) {
		return fmt.Errorf("bad reach %q: it must be a number from 1 to %d", flagText(value), most)
	}
	return nil
}

// A LogFormat is how the daemon logs.
type LogFormat string

// The log formats.
const (
	TextLog LogFormat = "text"
	JSONLog LogFormat = "json"
)

func (f *LogFormat) Set(text string) error         { return oneOf(f, text, TextLog, JSONLog) }
func (f *LogFormat) UnmarshalTOML(value any) error { return f.Set(flagText(value)) }
func (f *LogFormat) String() string                { return string(*f) }
func (*LogFormat) Type() string                    { return "format" }

func oneOf[T ~string](value *T, text string, choices ...T) error {
	if *value = T(text); !slices.Contains(choices, *value) {
		return fmt.Errorf("bad value %q: choose from %v", text, choices)
	}
	return nil
}
