package profile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Ranks is the parameter that every run has.
const Ranks = "ranks"

// A Parameter is a number that says how large a run is.
type Parameter struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// A Setting is parameters, ordered by name.
type Setting []Parameter

var parameterName = regexp.MustCompile(`^[A-Za-z_]\w{0,31}$`)

// ParseValues reads "n=128" or "n=16,32,64".
func ParseValues(text string) (values []Parameter, err error) {
	name, list, _ := strings.Cut(text, "=")
	for item := range strings.SplitSeq(list, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil || !(value > 0 && value <= 1e18) || !parameterName.MatchString(strings.TrimSpace(name)) {
			return nil, fmt.Errorf("bad parameter %q: write a name and a positive number, like n=128", text)
		}
		values = append(values, Parameter{strings.TrimSpace(name), value})
	}
	return values, nil
}

// ParseSetting reads items such as "n=128" or "ranks=64,n=512".
func ParseSetting(items ...string) (Setting, error) {
	setting := Setting{}
	for _, item := range items {
		for part := range strings.SplitSeq(item, ",") {
			values, err := ParseValues(part)
			if err != nil {
				return nil, err
			}
			setting = setting.With(values[0])
		}
	}
	return setting, nil
}

// Value returns a parameter's, or 0.
func (s Setting) Value(name string) float64 {
	if i := slices.IndexFunc(s, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return s[i].Value
	}
	return 0
}

// With returns the setting with some parameters added or replaced.
func (s Setting) With(more ...Parameter) Setting {
	all := slices.Concat(more, s)
	slices.SortStableFunc(all, func(a, b Parameter) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b Parameter) bool { return a.Name == b.Name })
}

// Text returns the value as a command would take it.
func (p Parameter) Text() string { return strconv.FormatFloat(p.Value, 'f', -1, 64) }

func (s Setting) String() string {
	var parts []string
	for _, p := range s {
		parts = append(parts, p.Name+"="+p.Text())
	}
	return strings.Join(parts, ",")
}

// Setting returns the run's parameters and its rank count.
func (p Profile) Setting() Setting { return p.Parameters.With(Parameter{Ranks, float64(p.Ranks)}) }
