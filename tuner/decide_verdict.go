package tuner

import (
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
)

// verdictOn sums up some choices that held, or returns nil for the default.
func verdictOn(t target, v verification, choices Choices) *Verdict {
	a, base := v.measured.of(choices), v.measured.base()
	if a == base {
		return nil
	}
	verdict, plain := against(t, a, base), v.measured.of(choices.Plain())
	for _, setting := range choices.Settings() {
		p := t.proposalFor(v.proposals, setting)
		// Verification has the more cells, but may not have run the others without it.
		if gain := plain.gain(v.measured.of(choices.Settings().Without(setting).Choices()), t.actedOnBy(p)); gain.Known() {
			p.gain = gain
		} else if len(choices.Knobs) == 0 && !p.gain.Known() {
			p.gain = plain.gain(base, t.actedOnBy(p))
		}
		if knob, _ := t.plan.knob(setting); setting.IsLimit() {
			verdict.Changes = append(verdict.Changes, gainOrNothing(p.gain))
		} else {
			verdict.Knobs = append(verdict.Knobs, Effect{
				Name: setting.Name, Value: setting.Value, Price: knob.PriceOf(setting.Value),
				Gain: gainOrNothing(p.gain), FromBytes: min(max(p.fromBytes, t.scope.MinBytes), p.toBytes), ToBytes: p.toBytes,
			})
		}
	}
	for _, rule := range a.choices.Rules {
		verdict.Changes = append(verdict.Changes, gainOrNothing(a.gain(plain, coveredBy(rule))))
	}
	for _, op := range bench.Workloads() {
		if gain := a.gain(base, func(c cell) bool { return c.op == op }); gain.Known() {
			verdict.Workloads = append(verdict.Workloads, WorkloadGain{Op: op, Gain: gain.Gain()})
		}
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
		for _, c := range a.cells(anyCell) {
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
