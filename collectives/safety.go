package collectives

import (
	"fmt"
	"slices"
)

// A Safety level says what a tuning may assume about programs.
type Safety string

const (
	// Reproducible is Strict, and floating-point reductions keep their bits.
	Reproducible Safety = "reproducible"
	// Strict keeps every call right that is right under the default.
	Strict Safety = "strict"
	// Fast assumes commutative operations, the same counts and datatypes on all
	// ranks, ignored arguments included, and no allreduce on a datatype that
	// starts with a gap.
	Fast Safety = "fast"
)

// Levels returns the safety levels, safest first.
func Levels() []Safety { return []Safety{Reproducible, Strict, Fast} }

// ParseSafety returns the level with the given name.
func ParseSafety(name string) (Safety, error) {
	if !slices.Contains(Levels(), Safety(name)) {
		return "", fmt.Errorf("unknown safety level %q: choose from %v", name, Levels())
	}
	return Safety(name), nil
}

// Allows reports whether s may use something that keeps the promise of other.
func (s Safety) Allows(other Safety) bool {
	return slices.Index(Levels(), other) <= slices.Index(Levels(), s)
}

// SafetyOf returns the safest level for an algorithm, given whether it keeps
// every call right.
func SafetyOf(op Op, keepsCallsRight bool) Safety {
	switch {
	case !keepsCallsRight:
		return Fast
	case op.Reduces():
		return Strict
	}
	return Reproducible
}
