package scaling

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/internal/tuning/profile"
)

// settled is the width of a range that an allocation can be planned on.
const settled = 1.5

// An Unsettled says why a prediction's range is wide, and what would narrow it.
type Unsettled struct {
	Cause string `json:"cause"`
	// Run is the cheapest further one that settles it, or else the one that narrows it most. It is nil if none helps.
	Run *FurtherRun `json:"run"`
}

// A FurtherRun is one to add, with its predicted time and the range's width if it bears the model out.
type FurtherRun struct {
	At      profile.Setting `json:"at"`
	Seconds float64         `json:"seconds"`
	Width   float64         `json:"width"`
}

func (r FurtherRun) cost() float64 { return r.Seconds * r.At.Value(profile.Ranks) }

// Settle returns nil for a prediction whose range is narrow.
func (m *Model) Settle(p Prediction, ppn int) *Unsettled {
	const worthwhile = 0.9
	if p.Seconds.Width() <= settled {
		return nil
	}
	u := &Unsettled{Cause: m.doubtful(p)}
	var runs []FurtherRun
	for _, run := range m.between(p.At) {
		runs = append(runs, FurtherRun{run, m.Predict(run, ppn).Seconds.Value, m.given(run).Predict(p.At, ppn).Seconds.Width()})
	}
	runs = slices.DeleteFunc(runs, func(r FurtherRun) bool { return r.Width > settled && r.Width > worthwhile*p.Seconds.Width() })
	if len(runs) > 0 {
		u.Run = new(slices.MinFunc(runs, func(a, b FurtherRun) int {
			return cmp.Or(cmp.Compare(max(a.Width, settled), max(b.Width, settled)), cmp.Compare(a.cost(), b.cost()))
		}))
	}
	return u
}

func (m *Model) doubtful(p Prediction) string {
	switch {
	case p.Seconds.Width() < math.Exp(2*math.Sqrt2*m.drift(p.At)):
		return "it is far beyond them"
	case p.widest != "":
		return "they fit several laws for " + p.widest
	case m.Computation.prior.slowdown != nil && m.slowdown(p.At) > settled:
		return "a rank's data will outgrow a cache that held them so far"
	}
	return "they fit several laws for the computation"
}

// between returns the settings on a grid from the largest run to a larger one, less both.
func (m *Model) between(at profile.Setting) []profile.Setting {
	const steps = 4
	settings := []profile.Setting{m.Base}
	for _, name := range m.Parameters {
		from, to := m.Base.Value(name), at.Value(name)
		isWhole := !slices.ContainsFunc(valuesOf(m.runs, name), func(value float64) bool { return value != math.Round(value) })
		var values []float64
		for step := range steps + 1 {
			value := from * math.Pow(to/from, float64(step)/steps)
			unit := math.Pow(10, math.Floor(math.Log10(value))-1)
			if name == profile.Ranks {
				unit = float64(m.largest.PPN)
			} else if isWhole {
				unit = max(unit, 1)
			}
			values = append(values, max(math.Round(value/unit), 1)*unit)
		}
		values[0], values[steps] = from, to
		var more []profile.Setting
		for _, setting := range settings {
			for _, value := range slices.Compact(slices.Clone(values)) {
				more = append(more, setting.With(profile.Parameter{Name: name, Value: value}))
			}
		}
		settings = more
	}
	return slices.DeleteFunc(settings, func(s profile.Setting) bool { return slices.Equal(s, at) || slices.Equal(s, m.Base) })
}

// given returns the model as it would be after a further run that bore it out.
func (m *Model) given(run profile.Setting) *Model {
	after := *m
	after.Computation = m.Computation.given(run)
	after.parts, after.Communications = slices.Clone(m.parts), slices.Clone(m.Communications)
	for i, part := range m.parts {
		after.parts[i] = part.given(run)
	}
	for i, c := range m.Communications {
		after.Communications[i].Calls, after.Communications[i].Bytes = c.Calls.given(run), c.Bytes.given(run)
	}
	return &after
}
