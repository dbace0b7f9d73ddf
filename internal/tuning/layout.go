package tuning

import (
	"cmp"
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/protocols"
)

// A Layout is a rank count and the ranks on each node. The last node may hold
// fewer. In a query, 0 stands for a number that is not known.
type Layout struct {
	Ranks int `json:"ranks"`
	PPN   int `json:"ppn"`
}

// Packed returns the layout of ranks that fill nodes of ppn one by one.
func Packed(ranks, ppn int) Layout { return Layout{ranks, min(ranks, ppn)} }

// Nodes returns how many nodes the layout takes.
func (l Layout) Nodes() int { return (l.Ranks + l.PPN - 1) / l.PPN }

// Uses reports whether any of the layout's messages take a transport.
func (l Layout) Uses(transport protocols.Transport) bool {
	if transport == protocols.SharedMemory {
		return l.PPN > 1
	}
	return l.Nodes() > 1
}

// IsNested reports whether the layout has several nodes of several ranks.
func (l Layout) IsNested() bool { return l.Uses(protocols.SharedMemory) && l.Uses(protocols.Network) }

// Compare orders layouts by ranks, then by ranks per node.
func (l Layout) Compare(other Layout) int {
	return cmp.Or(cmp.Compare(l.Ranks, other.Ranks), cmp.Compare(l.PPN, other.PPN))
}

func (l Layout) String() string {
	switch {
	case l == Layout{}:
		return "any layout"
	case l.PPN == 0:
		return fmt.Sprintf("%d ranks", l.Ranks)
	case l.Ranks == 0:
		return fmt.Sprintf("%d ranks per node", l.PPN)
	}
	return fmt.Sprintf("%d ranks, %d per node", l.Ranks, l.PPN)
}

// A Scope is the collectives and sizes that a sweep covers.
type Scope struct {
	Collectives []collectives.Op `json:"collectives"`
	MinBytes    int              `json:"min_bytes"`
	MaxBytes    int              `json:"max_bytes"`
	// Caps are the collectives that memory stops below MaxBytes.
	Caps []Cap `json:"caps,omitempty"`
}

// A Cap is the largest size of one collective.
type Cap struct {
	Op       collectives.Op `json:"collective"`
	MaxBytes int            `json:"max_bytes"`
}

// MaxBytesOf returns the largest size of a collective.
func (s Scope) MaxBytesOf(op collectives.Op) int {
	if i := slices.IndexFunc(s.Caps, func(c Cap) bool { return c.Op == op }); i >= 0 {
		return s.Caps[i].MaxBytes
	}
	return s.MaxBytes
}

// Holds reports whether a call lies within the scope.
func (s Scope) Holds(op collectives.Op, bytes int) bool {
	return slices.Contains(s.Collectives, op) && (!op.HasSize() || s.MinBytes <= bytes && bytes <= s.MaxBytesOf(op))
}

// Covers reports whether s holds every call that other does.
func (s Scope) Covers(other Scope) bool {
	return !slices.ContainsFunc(other.Collectives, func(op collectives.Op) bool {
		return !s.Holds(op, other.MinBytes) || !s.Holds(op, other.MaxBytesOf(op))
	})
}

// Answers is Covers without the caps, which are the nodes' and not what was asked for.
func (s Scope) Answers(asked Scope) bool {
	s.Caps, asked.Caps = nil, nil
	return s.Covers(asked)
}

// IsNarrower reports whether s was asked for less than other, and for nothing more. Where
// memory has capped its sizes, what it was asked for is not known.
func (s Scope) IsNarrower(other Scope) bool {
	if len(s.Caps) > 0 {
		s.MaxBytes = other.MaxBytes
	}
	if s.MinBytes == other.MinBytes && s.MaxBytes == other.MaxBytes && slices.Equal(s.Collectives, other.Collectives) {
		return false
	}
	return other.Answers(s) && !s.Answers(other)
}
