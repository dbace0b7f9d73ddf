package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"switchpoint/collectives"
)

const mostKnobs, mostKnobValues = 256, 16

// Names and values end up in shells, parameter files and launchers' lists, so they hold nothing that those would read.
var knobName, knobValue = regexp.MustCompile(`^[A-Za-z]\w{0,63}$`), regexp.MustCompile(`^[\w^.,:+/=-]{1,128}$`)

// A Knob is a runtime parameter that the site wants tried.
type Knob struct {
	Name   string     `toml:"name"`
	Values KnobValues `toml:"values"`
	Safety Safety     `toml:"safety"`
}

// Level returns the safest level that may have the knob.
func (k Knob) Level() collectives.Safety {
	return cmp.Or(collectives.Safety(k.Safety), collectives.Fast)
}

// KnobValues are texts, as the library reads them. An empty list is not nil.
type KnobValues []string

func (v *KnobValues) UnmarshalTOML(value any) error {
	list, isList := value.([]any)
	if !isList {
		return errors.New(`a knob's values must be a list, like [1, 2] or ["send,inplace"]`)
	} else if len(list) > mostKnobValues {
		return fmt.Errorf("a knob has %d values, and the limit is %d: list the likeliest", len(list), mostKnobValues)
	}
	*v = KnobValues{}
	for _, item := range list {
		text := fmt.Sprint(item)
		if !knobValue.MatchString(text) {
			return fmt.Errorf("bad knob value %q: use up to 128 letters, digits and _ ^ . , : + / = -", text)
		} else if !slices.Contains(*v, text) {
			*v = append(*v, text)
		}
	}
	return nil
}

func checkKnobs(knobs []Knob) error {
	if len(knobs) > mostKnobs {
		return fmt.Errorf("there are %d knobs, and the limit is %d: list the likeliest", len(knobs), mostKnobs)
	}
	for i, k := range knobs {
		switch {
		case !knobName.MatchString(k.Name):
			return fmt.Errorf("knob %d has the name %q: give the parameter's own, like btl_tcp_sndbuf or UCX_RNDV_SCHEME", i+1, k.Name)
		case k.Values == nil:
			return fmt.Errorf("knob %s has no values: list those to try, or write values = [] to have it left alone", k.Name)
		case slices.ContainsFunc(knobs[:i], func(other Knob) bool { return other.Name == k.Name }):
			return fmt.Errorf("knob %s is listed twice: put all its values in one list", k.Name)
		}
	}
	return nil
}
