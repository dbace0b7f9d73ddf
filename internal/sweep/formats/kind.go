package formats

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is what a table's headers say of its times, besides their operation. What they do not say is empty.
type Kind struct {
	// Benchmark is the suite, with any options that change what it times.
	Benchmark string `json:"benchmark,omitempty"`
	// Buffers is where they were, unless in the host's memory.
	Buffers  string `json:"buffers,omitempty"`
	Datatype string `json:"datatype,omitempty"`
}

func (k Kind) String() string {
	if k.Buffers != "" {
		k.Buffers = "buffers: " + k.Buffers
	}
	return strings.Join(slices.DeleteFunc([]string{k.Benchmark, k.Datatype, k.Buffers}, func(part string) bool { return part == "" }), ", ")
}

// An Omission is rows that were left out for one reason.
type Omission struct {
	// What is an operation, or a table's title.
	What string `json:"what"`
	Why  string `json:"why"`
	Rows int    `json:"rows"`
}

// The reasons that a file's own content gives.
const (
	NotTuned  = "it is not an operation that rules files cover"
	wrongData = "the benchmark found wrong data"
)

// Omissions adds like ones up.
type Omissions []Omission

// Add counts one in. Past a hundred kinds, the rest are counted together.
func (all *Omissions) Add(o Omission) {
	const mostKinds = 100
	like := func(other Omission) bool { return other.What == o.What && other.Why == o.Why }
	if len(*all) >= mostKinds && !slices.ContainsFunc(*all, like) {
		o.What, o.Why = "further tables", "too many to list"
	}
	if i := slices.IndexFunc(*all, like); i >= 0 {
		(*all)[i].Rows += o.Rows
	} else {
		*all = append(*all, o)
	}
}

// String has a line for each, after a line break.
func (all Omissions) String() string {
	var text strings.Builder
	for _, o := range all {
		fmt.Fprintf(&text, "\nLeft out %d row(s) of %q: %s.", o.Rows, o.What, o.Why)
	}
	return text.String()
}
