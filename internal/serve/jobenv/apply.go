// Package jobenv puts a tuning into an environment without overriding anything
// that the user set, and takes it out again.
package jobenv

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

const (
	// TuningVariable holds the id of the tuning that is applied.
	TuningVariable = "SWITCHPOINT_TUNING"
	// DisableVariable opts a user out.
	DisableVariable = "SWITCHPOINT_DISABLE"
	// HostBuffersVariable is a user's word that a job with GPUs passes MPI no buffer on them.
	HostBuffersVariable = "SWITCHPOINT_HOST_BUFFERS"
	// undoVariable tells our variables from the user's. It is a URL query that
	// gives for each name the value that we set, then any that it replaced.
	undoVariable = "SWITCHPOINT_UNDO"
)

func undoRecord(env []string) url.Values {
	record, _ := url.ParseQuery(environ.Get(env, undoVariable)) // what cannot be read is taken for the user's
	return record
}

// Applied returns the variables that a tuning put into an environment.
func Applied(env []string) (variables []tuning.Variable) {
	for name, values := range undoRecord(env) {
		variables = append(variables, tuning.Variable{Name: name, Value: values[0]})
	}
	return variables
}

// IsDisabled reports whether the user has opted out.
func IsDisabled(env []string) bool { return IsOn(env, DisableVariable) }

// IsOn reports whether one of the user's switches is.
func IsOn(env []string, variable string) bool {
	return !slices.Contains([]string{"", "0"}, environ.Get(env, variable))
}

// Disabled returns a clean environment that no task prolog will tune either.
func Disabled(env []string) []string { return environ.Set(Clean(env), DisableVariable, "1") }

// Clean returns an environment as it was before any tuning was applied. What
// the user has changed since then stays.
func Clean(env []string) []string {
	for name, values := range undoRecord(env) {
		if now, _ := environ.Lookup(env, name); now != values[0] {
			env = withoutLastItem(env, name, values[0])
			continue
		}
		env = environ.Unset(env, name)
		if len(values) > 1 {
			env = environ.Set(env, name, values[1])
		}
	}
	return environ.Unset(environ.Unset(env, undoVariable), TuningVariable)
}

// Tuned returns a clean environment with a tuning's variables applied.
func Tuned(clean []string, id string, variables []tuning.Variable) []string {
	env, undo := environ.Set(clean, TuningVariable, id), url.Values{}
	for _, v := range joined(clean, variables) {
		undo.Add(v.Name, v.Value)
		if old, ok := environ.Lookup(clean, v.Name); ok {
			undo.Add(v.Name, old)
		}
		env = environ.Set(env, v.Name, v.Value)
	}
	if len(undo) == 0 {
		return env
	}
	return environ.Set(env, undoVariable, undo.Encode())
}

// A Conflict is a group that was dropped for a setting of the user's, for one
// that the sweep had and the user lacks, for an algorithm that the site denies, or for the job's GPUs.
type Conflict struct {
	Group   string          `json:"group"`
	Setting tuning.Variable `json:"setting,omitzero"`
	Lacking tuning.Variable `json:"lacking,omitzero"`
	Denied  string          `json:"denied,omitempty"`
	// GPUs says how the job is known to have some.
	GPUs string `json:"gpus,omitempty"`
	// Collectives are set if only their rules were dropped.
	Collectives []collectives.Op `json:"collectives,omitempty"`
	// Why says what the setting does, where that is not plain.
	Why string `json:"why,omitempty"`
}

// Covers reports whether a collective's rules are among what was dropped.
func (c Conflict) Covers(op collectives.Op) bool {
	return c.Group == tuning.RulesGroup || slices.Contains(c.Collectives, op)
}

func (c Conflict) String() string {
	if c.GPUs != "" {
		return fmt.Sprintf("the tuning's %s will not be applied, because this job has GPUs (%s): if it passes MPI only host buffers, set %s=1",
			c.Group, c.GPUs, HostBuffersVariable)
	}
	if c.Denied != "" {
		return fmt.Sprintf("the tuning's %s will not be applied, because %s is denied", c.Group, c.Denied)
	}
	if c.Lacking.Name != "" {
		return fmt.Sprintf("the tuning's %s will not be applied, because the sweep had %s and you do not", c.Group, c.Lacking)
	}
	text := fmt.Sprintf("the tuning's %s will not be applied, because you set %s=%q", c.Group, c.Setting.Name, c.Setting.Value)
	if c.Why != "" {
		text += ", which " + c.Why
	}
	return text
}

// Overriding returns the user's settings that match a premise, less the agreed ones:
// what the sweep inherited is part of the default, and the tuning's own is no override.
func Overriding(premises []string, user, agreed []tuning.Variable) []tuning.Variable {
	return slices.DeleteFunc(slices.Clone(user), func(setting tuning.Variable) bool {
		return !Matches(premises, setting.Name) || slices.Contains(agreed, setting)
	})
}

// Matches reports whether a variable's name fits one of some patterns.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are our own
		return matches
	})
}

// A Change turns one environment into another.
type Change struct {
	Set   []tuning.Variable `json:"set"`
	Unset []string          `json:"unset"`
	// Files are those that it makes a library read.
	Files []File `json:"-"`
	// Note is for the user, where the format is the only way to reach them.
	Note string `json:"-"`
}

// Diff returns the change from an environment to a tuned one. All of the
// tuning's variables are in it, even those that already have their value.
func Diff(from, to []string) Change {
	change := Change{Set: []tuning.Variable{}, Unset: []string{}}
	for _, entry := range from {
		name, _, _ := strings.Cut(entry, "=")
		if _, stays := environ.Lookup(to, name); !stays && !slices.Contains(to, entry) {
			change.Unset = append(change.Unset, name)
		}
	}
	ours := undoRecord(to)
	for _, entry := range to {
		name, value, _ := strings.Cut(entry, "=")
		if !slices.Contains(from, entry) || ours.Has(name) || name == TuningVariable || name == undoVariable {
			change.Set = append(change.Set, tuning.Variable{Name: name, Value: value})
		}
	}
	return change
}
