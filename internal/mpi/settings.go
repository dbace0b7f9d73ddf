package mpi

import (
	"maps"
	"slices"
	"strings"

	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/tuning"
)

const maxSettingsBytes = 1 << 20

// Assigned returns the variables that some "name=value" leave, the last counting, by name.
func Assigned(assignments []string) (variables []tuning.Variable) {
	values := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		values[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, tuning.Variable{Name: name, Value: values[name]})
	}
	return variables
}

// ReadSettings returns the lines of some files, without their indentation. A
// library skips a file that it cannot read, and so does this.
func ReadSettings(paths ...string) (lines []string) {
	for _, path := range paths {
		text, _ := textfile.Read(path, maxSettingsBytes)
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// Assignments returns "name=value" for each line of "name = value".
func Assignments(lines ...string) (assignments []string) {
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, "="); ok {
			assignments = append(assignments, strings.TrimSpace(name)+"="+strings.TrimSpace(value))
		}
	}
	return assignments
}
