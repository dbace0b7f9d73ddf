package scaling

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// A Prediction is a run that was not made.
type Prediction struct {
	At profile.Setting `json:"at"`
	tuning.Layout
	Seconds       Estimate `json:"seconds"`
	Communication float64  `json:"communication_seconds"`
	// Tuned takes each collective to gain what was verified on the nearest cell.
	Tuned float64 `json:"tuned_seconds"`
	// Parts are functions and communications, the costliest first.
	Parts []profile.Function `json:"parts"`
	// Unsettled is nil for a narrow range, and where Settle was not asked.
	Unsettled *Unsettled `json:"unsettled,omitempty"`

	// widest is the communication whose range is most of the whole one's, if any is.
	widest string
}

// Complete returns a setting with the largest run's values for what it leaves
// out, or says which runs it would take.
func (m *Model) Complete(at profile.Setting) (profile.Setting, error) {
	for _, p := range at {
		switch base := m.Base.Value(p.Name); {
		case base == 0:
			return nil, fmt.Errorf("the runs of %s have no parameter %s, only %s", m.Name, p.Name, m.Base)
		case base != p.Value && !slices.Contains(m.Parameters, p.Name):
			return nil, fmt.Errorf("too few runs of %s differ in %s: add runs with %s", m.Name, p.Name, toAdd(p.Name, []float64{base}))
		case p.Name == profile.Ranks && (p.Value != math.Round(p.Value) || p.Value > math.MaxInt32):
			return nil, fmt.Errorf("bad rank count %s: give a whole number up to %d", p.Text(), math.MaxInt32)
		}
	}
	return m.Base.With(at...), nil
}

// Outlook returns settings to predict when none are asked for: the largest run,
// then each parameter at twice and at eight times its value.
func (m *Model) Outlook() []profile.Setting {
	settings := []profile.Setting{m.Base}
	for _, name := range m.Parameters {
		for _, factor := range []float64{2, 8} {
			settings = append(settings, m.Base.With(profile.Parameter{Name: name, Value: factor * m.Base.Value(name)}))
		}
	}
	return settings
}

// WithRanks returns a setting on another rank count.
func WithRanks(at profile.Setting, ranks int) profile.Setting {
	return at.With(profile.Parameter{Name: profile.Ranks, Value: float64(ranks)})
}

// waitingForACore names that part of a prediction.
const waitingForACore = "waiting for a core"

// Predict predicts a complete setting. With a ppn of 0, nodes are like the largest run's
// and as full, even if that is too full. With another, each rank has a core.
func (m *Model) Predict(at profile.Setting, ppn int) Prediction {
	p := Prediction{At: at, Layout: tuning.Packed(int(at.Value(profile.Ranks)), cmp.Or(ppn, m.largest.PPN))}
	computation, crowding := m.computingAt(at), 1.0
	if ppn == 0 && m.largest.Processors > 0 {
		crowding = max(m.ranksAMachine(p.Layout)/float64(m.largest.Processors), 1)
	}
	p.Seconds, p.Parts = computation.times(1+m.CoreWaiting*(crowding-1)), m.shares(at, computation.Value)
	if crowding > 1 {
		p.Parts = append(p.Parts, profile.Function{Name: waitingForACore, Seconds: p.Seconds.Value - computation.Value})
	}
	widest := p.Seconds.High - p.Seconds.Low
	for _, c := range m.Communications {
		seconds, saved := m.communicating(c, at, p.Layout, computation.Value, crowding)
		p.Seconds, p.Communication, p.Tuned = p.Seconds.plus(seconds), p.Communication+seconds.Value, p.Tuned-saved
		p.Parts = append(p.Parts, profile.Function{Name: c.Name, Seconds: seconds.Value})
		if seconds.High-seconds.Low > widest {
			widest, p.widest = seconds.High-seconds.Low, c.Name
		}
	}
	p.Seconds = p.Seconds.widened(m.drift(at))
	if p.Tuned += p.Seconds.Value; m.largest.Tuning != "" {
		p.Tuned = p.Seconds.Value // the runs had the gain already
	}
	slices.SortStableFunc(p.Parts, func(a, b profile.Function) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return p
}

// shares gives each function what its law says, in the proportion that they had of the computation in the largest run.
func (m *Model) shares(at profile.Setting, computation float64) (parts []profile.Function) {
	var here, there float64
	for _, f := range m.Functions {
		seconds := f.value(at)
		parts, here, there = append(parts, profile.Function{Name: f.Name, Seconds: seconds}), here+seconds, there+f.value(m.Base)
	}
	if here == 0 {
		return nil
	}
	theirs := computation * min(there/m.Computation.value(m.Base), 1)
	for i := range parts {
		parts[i].Seconds *= theirs / here
	}
	return parts
}

// drift is the doubt that no run can show: beyond them, any power may be off by a little.
func (m *Model) drift(at profile.Setting) float64 {
	const ofAPower = 0.15
	nearest := math.Inf(1)
	for _, run := range m.Computation.points {
		nearest = min(nearest, doublings(at, run.At))
	}
	return ofAPower * math.Ln2 * nearest
}

// Seconds is Predict's time alone, quick enough to search layouts with. Each rank has a core.
func (m *Model) Seconds(at profile.Setting, ppn int) float64 {
	var work float64
	for _, part := range m.parts {
		work += part.value(at)
	}
	seconds, layout := work, tuning.Packed(int(at.Value(profile.Ranks)), ppn)
	for _, c := range m.Communications {
		if layout.Ranks > 1 {
			seconds += c.seconds(m.price(c.op, c.sizes.scaledTo(c.Calls.value(at), c.Bytes.value(at)), layout, work, 1))
		}
	}
	return seconds
}

// A Wall is where more ranks stop paying, for one problem.
type Wall struct {
	At profile.Setting `json:"at"`
	// Steps double the ranks from the fewest that were run, which speed-ups are over.
	Steps []Step `json:"steps"`
	// Bounded says that the speed-up stops growing within 2^30 ranks.
	Bounded bool  `json:"bounded"`
	Default Bound `json:"default"`
	Tuned   Bound `json:"tuned"`
}

// A Step is one rank count.
type Step struct {
	Ranks      int      `json:"ranks"`
	Seconds    Estimate `json:"seconds"`
	SpeedUp    float64  `json:"speed_up"`
	Efficiency float64  `json:"efficiency"`
	Tuned      float64  `json:"tuned_speed_up"`
}

// A Bound is the count past which doubling gains under a tenth, and the best speed-up on any.
type Bound struct {
	Ranks   int     `json:"ranks"`
	SpeedUp float64 `json:"speed_up"`
}

// Wall returns nil unless the model has the rank count.
func (m *Model) Wall(at profile.Setting, ppn int) *Wall {
	const mostRanks, stepsPastTheWall = 1 << 30, 2
	if !slices.Contains(m.Parameters, profile.Ranks) {
		return nil
	}
	w, fewest := &Wall{At: at}, int(valuesOf(m.runs, profile.Ranks)[0])
	first := m.Predict(WithRanks(at, fewest), ppn).Seconds.Value
	for ranks := fewest; ranks <= mostRanks; ranks *= 2 {
		p := m.Predict(WithRanks(at, ranks), ppn)
		speedUp := first / p.Seconds.Value
		w.Steps = append(w.Steps, Step{ranks, p.Seconds, speedUp, speedUp * float64(fewest) / float64(ranks), first / p.Tuned})
	}
	bound := func(speedUp func(Step) float64) (b Bound, last int) {
		var times []float64
		for _, step := range w.Steps {
			times, b.SpeedUp = append(times, 1/speedUp(step)), max(b.SpeedUp, speedUp(step))
		}
		last = LastWorthwhile(times)
		b.Ranks = w.Steps[last].Ranks
		return b, last
	}
	var last, lastTuned int
	w.Default, last = bound(func(s Step) float64 { return s.SpeedUp })
	w.Tuned, lastTuned = bound(func(s Step) float64 { return s.Tuned })
	w.Bounded = last < len(w.Steps)-1
	w.Steps = w.Steps[:min(max(last, lastTuned)+1+stepsPastTheWall, len(w.Steps))]
	return w
}

// LastWorthwhile returns the place of the last time that is well below all before
// it. The first is not enough, since a step off one node may lose before later ones gain.
func LastWorthwhile(times []float64) (last int) {
	const worthwhile = 1.1
	for i := 1; i < len(times); i++ {
		if worthwhile*times[i] <= slices.Min(times[:i]) {
			last = i
		}
	}
	return last
}
