package tuner

import (
	"fmt"
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// replaceAlpha is how sure it must be that a new result beats the current one.
const replaceAlpha = 0.01

// verdict sums up an arm that held, or returns nil for the default's.
func (v *verifier) verdict(a *arm) *tuning.Verdict {
	base := v.base()
	if a == base {
		return nil
	}
	verdict := v.against(a, base)
	plain := v.arm(tuning.Choices{Protocols: a.choices.Protocols})
	for _, setting := range a.choices.Protocols {
		verdict.Changes = append(verdict.Changes, gainOrNothing(plain.gain(base, v.movedBy(setting))))
	}
	for _, rule := range a.choices.Rules {
		verdict.Changes = append(verdict.Changes, gainOrNothing(a.gain(plain, coveredBy(rule))))
	}
	return verdict
}

// against compares two arms over all cells, and cell by cell.
func (r *run) against(a, base *arm) *tuning.Verdict {
	inScope := func(c cell) bool { return slices.Contains(r.ops, c.op) }
	verdict := &tuning.Verdict{Launches: len(a.rounds), Gain: gainOrNothing(a.gain(base, inScope))}
	for _, c := range a.cells(inScope) {
		if gain := a.gain(base, func(other cell) bool { return other == c }); gain.Known() {
			verdict.Cells = append(verdict.Cells, tuning.CellGain{Op: c.op, Bytes: c.bytes, Gain: gain.Gain()})
		}
	}
	for _, distance := range distances {
		if gain, _ := a.gainAt(base, distance, a.cells(inScope)); gain.Known() {
			verdict.ByDistance = append(verdict.ByDistance, tuning.DistanceGain{Distance: distance, Gain: gain.Gain()})
		}
		for _, c := range a.cells(func(cell) bool { return true }) {
			if gain, _ := a.gainAt(base, distance, []cell{c}); gain.Known() && gain.Mean < math.Log(harmless) && gain.Gain().High < 1 {
				verdict.Losses = append(verdict.Losses, tuning.CellGain{Op: c.op, Bytes: c.bytes, Distance: distance, Gain: gain.Gain()})
			}
		}
	}
	slices.SortStableFunc(verdict.Losses, tuning.CellGain.Compare)
	return verdict
}

func gainOrNothing(estimate stats.Estimate) *stats.Gain {
	if !estimate.Known() {
		return nil
	}
	return new(estimate.Gain())
}

// current returns what is published for the layout, if anything.
func (r *run) current() *tuning.Result {
	if i := slices.IndexFunc(r.Current, func(c tuning.Result) bool { return c.Layout == r.Layout }); i >= 0 {
		return &r.Current[i]
	}
	return nil
}

// standing compares the chosen arms with what is published. A tie keeps the
// current tuning, so that users' settings do not change every night.
func (v *verifier) standing(chosen map[collectives.Safety]*arm) tuning.Standing {
	switch current := v.current(); {
	case current == nil:
		return tuning.First
	case !v.Scope.Covers(current.Scope):
		return tuning.Narrower
	case v.incumbent == nil:
		return tuning.Wider
	}
	if grounds := v.withdrawal(); grounds != "" {
		v.note("%s", grounds)
		return tuning.Withdraws
	}
	var better, worse bool
	for _, safety := range collectives.Levels() {
		old := v.arm(v.incumbent.Level(safety).Choices)
		gain := chosen[safety].gain(old, differing(chosen[safety].choices, old.choices))
		better = better || gain.PPositive() < replaceAlpha && gain.Mean > math.Log(minGain)
		worse = worse || loses(gain)
	}
	if better && !worse {
		return tuning.Better
	}
	return tuning.NotBetter
}

// withdrawal says why the incumbent can no longer stand, or returns "".
func (v *verifier) withdrawal() string {
	for _, level := range v.incumbent.Levels {
		if grounds := v.grounds(v.arm(level.Choices)); grounds != "" {
			return fmt.Sprintf("The current %s tuning is withdrawn: %s.", level.Safety, grounds)
		}
	}
	return ""
}

// grounds returns why published choices can no longer stand, or "".
func (v *verifier) grounds(old *arm) string {
	for _, s := range old.choices.Protocols {
		if s.EagerLimit > v.Plan.MaxEager || s.EagerLimit < s.DefaultLimit && !v.Plan.AllowLowerEager {
			return "the configuration no longer allows its eager limit"
		}
	}
	for _, rule := range old.choices.Rules {
		if algorithm := (collectives.Algorithm{Op: rule.Op, Name: rule.Algorithm}); v.Plan.Deny.Deny(algorithm) {
			return fmt.Sprintf("it uses %s, which is denied", algorithm)
		}
		if v.dropped(rule.Op, rule.Candidate) {
			return fmt.Sprintf("it uses %s %s, which now fails", rule.Op, rule.Candidate)
		}
	}
	objection, _ := v.object(old, v.base())
	return objection.text
}

// differing picks the cells that two sets of choices run differently.
func differing(a, b tuning.Choices) filter {
	moves := func(choices tuning.Choices, bytes int) bool {
		return slices.ContainsFunc(choices.Protocols, func(s protocols.Setting) bool { return s.Moves(bytes) })
	}
	return func(c cell) bool {
		return isCollective(c) && (a.Rules.Choice(c.op, c.bytes) != b.Rules.Choice(c.op, c.bytes) || moves(a, c.bytes) != moves(b, c.bytes))
	}
}
