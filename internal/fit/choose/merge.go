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
}

// Merge returns a family's choices at one level.
func Merge(family []tuning.Result, safety collectives.Safety, vet Vet) Merged {
	family = Harmonised(family)
	return Merged{family[0].Level(safety).Protocols, Blocks(family, safety, vet)}
}

// IsEmpty reports whether the choices are the default on all counts.
func (m Merged) IsEmpty() bool {
	return len(m.Protocols) == 0 && !slices.ContainsFunc(m.Blocks, func(b tuning.Block) bool { return len(b.Rules) > 0 })
}

// On returns the choices as a communicator of some ranks meets them.
func (m Merged) On(ranks int, vet Vet) tuning.Choices {
	choices := tuning.Choices{Protocols: m.Protocols}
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
	isLimitsAlone := Merged{Blocks: m.Blocks}.IsEmpty()
	return !m.IsEmpty() && (!isLimitsAlone || !slices.ContainsFunc(results, func(r tuning.Result) bool {
		return r.Level(safety).Equal(tuning.Choices{Protocols: m.Protocols})
	}))
}

// Harmonised returns a family under the eager limits that all of it can share. A rule
// loses the sizes that it, or a neighbour that would vouch for it, measured under another.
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
			level.Protocols = common
			shared[i].Levels = append(shared[i].Levels, level)
		}
	}
	return shared
}

// measuredUnder cuts out of some rules the sizes that a result did not measure under some eager limits.
func measuredUnder(rules collectives.Rules, result tuning.Result, safety collectives.Safety, limits []protocols.Setting) collectives.Rules {
	for _, step := range protocols.Differences(result.Level(safety).Protocols, limits) {
		if result.Uses(step.Transport) {
			rules = unmoved(rules, step, result.Ranks)
		}
	}
	return rules
}

// unmoved cuts out of some rules the sizes whose messages a setting may move.
func unmoved(rules collectives.Rules, setting protocols.Setting, ranks int) collectives.Rules {
	low, high := min(setting.EagerLimit, setting.DefaultLimit), max(setting.EagerLimit, setting.DefaultLimit)
	for _, op := range collectives.All() {
		// Messages grow in proportion to a call's size.
		if smallest, largest := op.Describe().Messages(ranks, ranks); op.HasSize() {
			rules = rules.Without(collectives.Rule{Op: op, FromBytes: low * ranks / largest, ToBytes: high*ranks/smallest - 1})
		}
	}
	return rules
}

// commonSettings returns, for each transport, the limit nearest the default
// among those of the layouts that use it: each size that it moves was verified
// on all of them. If one of them kept the default, so do all.
func commonSettings(family []tuning.Result, safety collectives.Safety) []protocols.Setting {
	var common []protocols.Setting
	for _, transport := range []protocols.Transport{protocols.Network, protocols.SharedMemory} {
		var raised []protocols.Setting
		users := 0
		for _, result := range family {
			if result.Uses(transport) {
				users++
			}
			for _, setting := range result.Level(safety).Protocols {
				if setting.Transport == transport && setting.EagerLimit > setting.DefaultLimit {
					raised = append(raised, setting)
				}
			}
		}
		if users > 0 && len(raised) == users && !slices.ContainsFunc(raised, func(s protocols.Setting) bool { return s.Layer != raised[0].Layer }) {
			common = append(common, slices.MinFunc(raised, func(a, b protocols.Setting) int { return a.EagerLimit - b.EagerLimit }))
		}
	}
	return common
}
