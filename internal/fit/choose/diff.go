package choose

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Difference is something that two tunings do differently on a layout.
type Difference struct {
	tuning.Layout
	// What is a collective, a transport's eager limit, or another knob.
	What      string `json:"what"`
	FromBytes int    `json:"from_bytes"`
	ToBytes   int    `json:"to_bytes"`
	A         string `json:"a"`
	B         string `json:"b"`
	// The effects are those of a knob's values, where a tuning sets it.
	EffectA *tuning.Effect `json:"a_effect,omitempty"`
	EffectB *tuning.Effect `json:"b_effect,omitempty"`
}

// Differences compares two tunings at a safety level. A layout that one of them
// lacks has the default there.
func Differences(a, b tuning.Tuning, safety collectives.Safety) []Difference {
	var layouts []tuning.Layout
	for _, result := range slices.Concat(a.Results, b.Results) {
		layouts = append(layouts, result.Layout)
	}
	slices.SortFunc(layouts, tuning.Layout.Compare)
	differences := []Difference{}
	for _, layout := range slices.Compact(layouts) {
		ours, theirs := a.Result(layout).Level(safety), b.Result(layout).Level(safety)
		for _, setting := range ours.Settings().Apart(theirs.Settings()) {
			d := Difference{Layout: layout, What: setting.Name}
			d.A, d.EffectA = valueOf(ours, setting.Name)
			d.B, d.EffectB = valueOf(theirs, setting.Name)
			if !slices.ContainsFunc(differences, func(other Difference) bool { return other.Layout == layout && other.What == d.What }) {
				differences = append(differences, d)
			}
		}
		for _, op := range collectives.Every() {
			edges := edgesOf(op, slices.Concat(ours.Rules, theirs.Rules))
			for i := 1; i < len(edges); i++ {
				from := edges[i-1]
				differences = append(differences, Difference{
					Layout: layout, What: string(op), FromBytes: from, ToBytes: edges[i] - 1,
					A: ours.Rules.Choice(op, from).String(), B: theirs.Rules.Choice(op, from).String(),
				})
			}
		}
	}
	return slices.DeleteFunc(differences, func(d Difference) bool { return d.A == d.B })
}

func valueOf(level tuning.Level, knob string) (string, *tuning.Effect) {
	for _, effect := range level.Effects() {
		if effect.Name == knob {
			return effect.Value, &effect
		}
	}
	return tuning.Default, nil
}
