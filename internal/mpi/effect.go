package mpi

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Weigher knows what a user's setting does to a tuning. A group's premises only
// say which settings to ask it about.
type Weigher interface {
	// Weigh returns the effect of a setting. Where in doubt, it spoils all.
	Weigh(tuning.Variable, Situation) Effect
	// Customary returns settings that users often make, for a script that cannot weigh
	// any. Those that spoil nothing alone must spoil nothing together.
	Customary() []tuning.Variable
}

// A Situation is a tuning that is about to meet a user's settings.
type Situation struct {
	// Layout is the largest that was measured.
	Layout tuning.Layout
	Safety collectives.Safety
	// Algorithms are those that the rules name.
	Algorithms []collectives.Algorithm
	// Tuned are the tuning's variables, and Inherited those of the sweep's environment.
	Tuned, Inherited, User []tuning.Variable
}

// Measured returns the value that the tuning or the sweep's environment gave a
// variable, under any of its names.
func (s Situation) Measured(names ...string) (string, bool) {
	return Lookup(slices.Concat(s.Tuned, s.Inherited), names...)
}

// Lookup returns the value of the first variable that has one of some names.
func Lookup(variables []tuning.Variable, names ...string) (string, bool) {
	if i := slices.IndexFunc(variables, func(v tuning.Variable) bool { return slices.Contains(names, v.Name) }); i >= 0 {
		return variables[i].Value, true
	}
	return "", false
}

// Ruled returns the collectives that have a rule for an algorithm of some kind.
func (s Situation) Ruled(isOfKind func(collectives.Algorithm) bool) (ops []collectives.Op) {
	for _, op := range collectives.Every() {
		if slices.ContainsFunc(s.Algorithms, func(a collectives.Algorithm) bool { return a.Op == op && isOfKind(a) }) {
			ops = append(ops, op)
		}
	}
	return ops
}

// An Effect is what a setting does to a tuning. The zero one is none.
type Effect struct {
	// All spoils every group that has the setting among its premises.
	All bool
	// Spoiled are collectives whose rules must not reach the library.
	Spoiled []collectives.Op
	// Beaten are collectives whose rules may, since it prefers the setting.
	Beaten []collectives.Op
	// Why follows "you set NAME=value, which", where that alone would puzzle.
	Why string
}

// AllUnless returns the effect of a setting that is harmless or else spoils all.
func AllUnless(isHarmless bool) Effect { return Effect{All: !isHarmless} }
