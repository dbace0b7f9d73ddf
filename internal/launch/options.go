package launch

import (
	"slices"
)

// An Option is one of a launcher's own, and Words is how it was written.
type Option struct {
	Name, Value string
	Words       []string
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
