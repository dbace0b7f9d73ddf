package tuner

import (
	"math"
	"slices"

	"switchpoint/internal/fit/stats"
)

// verdictOn sums up some choices that held, or returns nil for the default.
func verdictOn(t target, m measurements, choices Choices) *Verdict {
	a, base := m.of(choices), m.base()
	if a == base {
		return nil
	}
	verdict := against(t, a, base)
	plain := m.of(Choices{Protocols: a.choices.Protocols})
	for _, setting := range a.choices.Protocols {
		verdict.Changes = append(verdict.Changes, gainOrNothing(plain.gain(base, t.movedBy(setting))))
	}
	for _, rule := range a.choices.Rules {
		verdict.Changes = append(verdict.Changes, gainOrNothing(a.gain(plain, coveredBy(rule))))
	}
	return verdict
}

// against compares two configurations over all cells, and cell by cell.
func against(t target, a, base *configuration) *Verdict {
	inScope := func(c cell) bool { return slices.Contains(t.ops(), c.op) }
	verdict := &Verdict{Launches: len(a.rounds), Gain: gainOrNothing(a.gain(base, inScope))}
	for _, c := range a.cells(inScope) {
		if gain := a.gainOn(base, []cell{c}); gain.Known() {
			verdict.Cells = append(verdict.Cells, CellGain{Op: c.op, Bytes: c.bytes, Gain: gain.Gain()})
		}
	}
	for _, distance := range distances {
		if gain := a.gainAt(base, distance, a.cells(inScope)); gain.Known() {
			verdict.ByDistance = append(verdict.ByDistance, DistanceGain{Distance: distance, Gain: gain.Gain()})
		}
		for _, c := range a.cells(func(cell) bool { return true }) {
			if gain := a.gainAt(base, distance, []cell{c}); gain.Known() && gain.Mean < math.Log(harmless) && gain.Gain().High < 1 {
				verdict.Losses = append(verdict.Losses, CellGain{Op: c.op, Bytes: c.bytes, Distance: distance, Gain: gain.Gain()})
			}
		}
	}
	slices.SortStableFunc(verdict.Losses, CellGain.Compare)
	return verdict
}

func gainOrNothing(estimate stats.Estimate) *Gain {
	if !estimate.Known() {
		return nil
	}
	return new(estimate.Gain())
}
