package tuning

import (
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// A Setting is a knob at one of its values.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Transport and Op are as in its Knob.
	Transport protocols.Transport `json:"transport,omitempty"`
	Op        collectives.Op      `json:"collective,omitempty"`
	Safety    collectives.Safety  `json:"safety"`
	// Memory is the bytes that a rank may need for each peer.
	Memory int `json:"memory_per_peer,omitempty"`
	// Limit is set if the knob is an eager limit. Each library has its own variables for that.
	Limit protocols.Setting `json:"-"`
}

// LimitSetting returns an eager limit as a setting.
func LimitSetting(limit protocols.Setting) Setting {
	return Setting{
		Name: limit.Transport.LimitName(), Value: units.Exact(limit.EagerLimit), Transport: limit.Transport,
		Safety: collectives.Reproducible, Memory: limit.EagerLimit, Limit: limit,
	}
}

// IsLimit reports whether the setting is an eager limit.
func (s Setting) IsLimit() bool { return s.Limit != protocols.Setting{} }

// Reaches reports whether a layout may feel the setting.
func (s Setting) Reaches(layout Layout) bool { return s.Transport == "" || layout.Uses(s.Transport) }

// Touches reports whether the setting may change how an operation runs. Reductions are built from one another.
func (s Setting) Touches(op collectives.Op) bool {
	return s.Op == "" || s.Op == op || op.Reduces() && (s.Op.Reduces() || s.Op == collectives.Bcast)
}

func (s Setting) String() string {
	if s.IsLimit() {
		return s.Name + " of " + units.Bytes(s.Limit.EagerLimit)
	}
	return s.Name + "=" + s.Value
}

// Settings are all that choices change but the rules.
type Settings []Setting

// Settings returns the eager limits, and then the other knobs.
func (c Choices) Settings() (settings Settings) {
	for _, limit := range c.Protocols {
		settings = append(settings, LimitSetting(limit))
	}
	return append(settings, c.Knobs...)
}

// Plain returns the choices without their rules.
func (c Choices) Plain() Choices {
	c.Rules = nil
	return c
}

// Choices returns the settings with some rules. Like settings make like choices, whatever their order.
func (s Settings) Choices(rules ...collectives.Rule) Choices {
	c := Choices{Rules: rules}
	for _, setting := range slices.SortedFunc(slices.Values(s), func(a, b Setting) int { return strings.Compare(a.Name, b.Name) }) {
		if setting.IsLimit() {
			c.Protocols = append(c.Protocols, setting.Limit)
		} else {
			c.Knobs = append(c.Knobs, setting)
		}
	}
	return c
}

// Limits returns the eager limits among the settings.
func (s Settings) Limits() []protocols.Setting { return s.Choices().Protocols }

// Equal reports whether two lists have the same settings.
func (s Settings) Equal(other Settings) bool { return s.Choices().Equal(other.Choices()) }

// Where returns the settings that pass a test.
func (s Settings) Where(keep func(Setting) bool) (kept Settings) {
	for _, setting := range s {
		if keep(setting) {
			kept = append(kept, setting)
		}
	}
	return kept
}

// Without returns the settings less some.
func (s Settings) Without(some ...Setting) Settings {
	return s.Where(func(setting Setting) bool { return !slices.Contains(some, setting) })
}

// At returns the settings that a safety level allows.
func (s Settings) At(safety collectives.Safety) Settings {
	return s.Where(func(setting Setting) bool { return safety.Allows(setting.Safety) })
}

// On returns the settings that a layout may feel.
func (s Settings) On(layout Layout) Settings {
	return s.Where(func(setting Setting) bool { return setting.Reaches(layout) })
}

// Named returns the setting of a knob.
func (s Settings) Named(name string) (Setting, bool) {
	if i := slices.IndexFunc(s, func(setting Setting) bool { return setting.Name == name }); i >= 0 {
		return s[i], true
	}
	return Setting{}, false
}

// Apart returns the settings that only one of two lists has.
func (s Settings) Apart(other Settings) Settings {
	return append(s.Without(other...), other.Without(s...)...)
}
