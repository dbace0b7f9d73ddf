package choose

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// Merged choices serve all rank counts from a family's first to its last.
type Merged struct {
	Protocols []protocols.Setting
	Blocks    []tuning.Block
	Knobs     tuning.Settings `json:",omitempty"`
}

// NewMerged returns some blocks under some settings.
func NewMerged(settings tuning.Settings, blocks []tuning.Block) Merged {
	choices := settings.Choices()
	return Merged{choices.Protocols, blocks, choices.Knobs}
}

// Settings returns all that the choices change but the rules.
func (m Merged) Settings() tuning.Settings {
	return tuning.Choices{Protocols: m.Protocols, Knobs: m.Knobs}.Settings()
}

// Merge returns a family's choices at one level.
func Merge(family []tuning.Result, safety collectives.Safety, vet Vet) Merged {
	family = Harmonised(family)
	return NewMerged(family[0].Level(safety).Settings(), Blocks(family, safety, vet))
}

// IsEmpty reports whether the choices are the default on all counts.
func (m Merged) IsEmpty() bool {
	return len(m.Settings()) == 0 && !slices.ContainsFunc(m.Blocks, func(b tuning.Block) bool { return len(b.Rules) > 0 })
}

// On returns the choices as a communicator of some ranks meets them.
func (m Merged) On(ranks int, vet Vet) tuning.Choices {
	choices := m.Settings().Choices()
	for _, block := range m.Blocks {
		for _, rule := range block.Rules {
			if offer, _ := vet(rule.Op, rule.Candidate, ranks); offer.ByTotal {
				rule = block.Rescale(rule, ranks)
			}
			if block.Ranks <= ranks && ranks <= block.Last() && rule.FromBytes <= rule.ToBytes {
				choices.Rules = append(choices.Rules, rule)
			}
		}
	}
	return choices
}

// NeedsVerifying reports whether the choices make other files than the default, or than one of some results has.
func (m Merged) NeedsVerifying(results []tuning.Result, safety collectives.Safety) bool {
	isPlain := Merged{Blocks: m.Blocks}.IsEmpty()
	return !m.IsEmpty() && (!isPlain || !slices.ContainsFunc(results, func(r tuning.Result) bool {
		return r.Level(safety).Equal(m.Settings().Choices())
	}))
}

// Harmonised returns a family under the settings that all of it can share. A rule
// loses the sizes that it, or a neighbour that would vouch for it, measured under others.
func Harmonised(family []tuning.Result) []tuning.Result {
	if len(family) < 2 {
		return family
	}
	shared := slices.Clone(family)
	for i, result := range family {
		shared[i].Levels = nil
		for _, safety := range collectives.Levels() {
			level, common := result.Level(safety), commonSettings(family, safety)
			for _, neighbour := range family[max(i-1, 0):min(i+2, len(family))] {
				level.Rules = measuredUnder(level.Rules, neighbour, safety, common)
			}
			level.Choices = common.Choices(level.Rules...)
			shared[i].Levels = append(shared[i].Levels, level)
		}
	}
	return shared
}

// measuredUnder cuts out of some rules the sizes that a result did not measure under some settings.
func measuredUnder(rules collectives.Rules, result tuning.Result, safety collectives.Safety, settings tuning.Settings) collectives.Rules {
	own := result.Level(safety)
	for _, step := range protocols.Differences(own.Protocols, settings.Limits()) {
		if result.Uses(step.Transport) {
			rules = unmoved(rules, step, result.Ranks)
		}
	}
	for _, knob := range own.Knobs.Apart(settings.Choices().Knobs).On(result.Layout) {
		rules = slices.DeleteFunc(slices.Clone(rules), func(rule collectives.Rule) bool { return knob.Touches(rule.Op) })
	}
	return rules
}

// unmoved cuts out of some rules the sizes whose messages a setting may move.
func unmoved(rules collectives.Rules, setting protocols.Setting, ranks int) collectives.Rules {
	low, high := min(setting.EagerLimit, setting.DefaultLimit), max(setting.EagerLimit, setting.DefaultLimit)
	for _, op := range collectives.Every() {
		// Messages grow in proportion to a call's size.
		if smallest, largest := op.Describe().Messages(ranks, ranks); op.HasSize() {
			rules = rules.Without(collectives.Rule{Op: op, FromBytes: low * ranks / largest, ToBytes: high*ranks/smallest - 1})
		}
	}
	return rules
}

// commonSettings returns what all the layouts that may feel it have verified. Of raised
// eager limits that is the one nearest the default. If one layout kept a default, so do all.
func commonSettings(family []tuning.Result, safety collectives.Safety) (common tuning.Settings) {
	levels := make([]tuning.Settings, len(family))
	for i, result := range family {
		levels[i] = result.Level(safety).Settings()
	}
	for _, setting := range slices.Concat(levels...) {
		isCommon := !slices.Contains(common, setting) && setting.Limit.EagerLimit >= setting.Limit.DefaultLimit
		for i := 0; isCommon && i < len(family); i++ {
			own, _ := levels[i].Named(setting.Name)
			isCommon = own == setting || !setting.Reaches(family[i].Layout) ||
				setting.IsLimit() && own.Limit.Layer == setting.Limit.Layer && own.Limit.EagerLimit > setting.Limit.EagerLimit
		}
		if isCommon {
			common = append(common, setting)
		}
	}
	return common
}
