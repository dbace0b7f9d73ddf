package choose

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Difference is something that two tunings do differently on a layout.
type Difference struct {
	tuning.Layout
	// What is a collective, or a transport's eager limit.
	What      string `json:"what"`
	FromBytes int    `json:"from_bytes"`
	ToBytes   int    `json:"to_bytes"`
	A         string `json:"a"`
	B         string `json:"b"`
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
		for _, transport := range []protocols.Transport{protocols.SharedMemory, protocols.Network} {
			differences = append(differences, Difference{
				Layout: layout, What: transport.LimitName(), A: limitOf(ours, transport), B: limitOf(theirs, transport),
			})
		}
		for _, op := range collectives.All() {
			edges := edgesOf(op, slices.Concat(ours.Rules, theirs.Rules))
			for i := 1; i < len(edges); i++ {
				from := edges[i-1]
				differences = append(differences, Difference{
					layout, string(op), from, edges[i] - 1, ours.Rules.Choice(op, from).String(), theirs.Rules.Choice(op, from).String(),
				})
			}
		}
	}
	return slices.DeleteFunc(differences, func(d Difference) bool { return d.A == d.B })
}

func limitOf(level tuning.Level, transport protocols.Transport) string {
	for _, setting := range level.Protocols {
		if setting.Transport == transport {
			return units.Exact(setting.EagerLimit)
		}
	}
	return "default"
}
