package pages

import (
	"hash/crc32"
	"maps"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
)

// stylesOf gives each algorithm one style for all charts and maps. It follows from the name, so that it
// is the same in other reports too, unless another algorithm of the same collective has taken it.
func stylesOf(layouts []report.Layout) map[string]plot.Style {
	opsOf := map[string][]collectives.Op{}
	note := func(op collectives.Op, c collectives.Candidate) {
		if !c.IsDefault() && !slices.Contains(opsOf[c.Algorithm], op) {
			opsOf[c.Algorithm] = append(opsOf[c.Algorithm], op)
		}
	}
	for _, l := range layouts {
		for _, curve := range l.Curves {
			note(curve.Op, curve.Candidate)
		}
		for _, level := range l.Levels {
			for _, rule := range level.Rules {
				note(rule.Op, rule.Candidate)
			}
		}
	}
	styles, taken, colours := map[string]plot.Style{}, map[collectives.Op][]plot.Style{}, len(plot.Palette)
	for _, name := range slices.Sorted(maps.Keys(opsOf)) {
		first := int(crc32.ChecksumIEEE([]byte(name)) % uint32(colours))
		// Each colour is tried plain, and then dashed.
		for i := range 2 * colours {
			styles[name] = plot.Nth((first+i)%colours + i/colours*colours)
			if !slices.ContainsFunc(opsOf[name], func(op collectives.Op) bool { return slices.Contains(taken[op], styles[name]) }) {
				break
			}
		}
		for _, op := range opsOf[name] {
			taken[op] = append(taken[op], styles[name])
		}
	}
	return styles
}
