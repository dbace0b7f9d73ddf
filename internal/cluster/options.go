package cluster

import (
	"slices"
	"strings"
)

// An Option is one of a launcher's own, and Words is how it was written.
type Option struct {
	Name, Value string
	Words       []string
}

// Parse returns a launcher's options, for all programs of a command, and the
// arguments from the first program on. An option takes words for as long as it
// wants more, and its value is those joined by "=".
func Parse(args []string, wantsMore func(name string, values []string) bool) (options []Option, program []string) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			if program == nil {
				program = args[i:]
			}
			for i < len(args) && args[i] != ":" {
				i++
			}
			continue
		}
		first, parts := i, strings.SplitN(strings.TrimLeft(args[i], "-"), "=", 2)
		name, values := parts[0], parts[1:]
		for wantsMore(name, values) && i+1 < len(args) {
			i++
			values = append(values, args[i])
		}
		options = append(options, Option{name, strings.Join(values, "="), args[first : i+1]})
	}
	return options, program
}

// Without returns the words of the options that have none of some names.
func Without(options []Option, names ...string) (words []string) {
	for _, o := range options {
		if !slices.Contains(names, o.Name) {
			words = append(words, o.Words...)
		}
	}
	return words
}
