package tuner

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// ruleLossAlpha is how sure it must be that a confirmed rule loses when deployed.
const ruleLossAlpha = 0.01

// judge lists the arms that hold up, and amends the draft where one does not.
func (v *verifier) judge() {
	v.held = []*arm{v.base()}
	plain := v.arm(v.draft.protocolsOnly())
	if plain != v.base() && (!plain.isMeasured() || v.lowerWhatLoses(plain)) {
		return
	}
	// Confirmed rules stand on their own gain, under limits that do no harm.
	for _, safety := range collectives.Levels() {
		a := v.arm(v.draft.at(safety))
		if a == plain || !a.isMeasured() {
			continue
		}
		sound := v.soundRules(safety, a, plain)
		if delete(v.reserve, safety); len(sound) == len(a.choices.Rules) && a.gain(v.base(), isCollective).Known() {
			v.held, v.reserve[safety] = append(v.held, a), a
		}
		v.draft.rules[safety] = sound
	}
	if plain != v.base() && v.protocolsGain(plain) {
		v.held = append(v.held, plain)
	}
}

func (a *arm) isMeasured() bool { return a.fault != nil || len(a.rounds) >= minVerifyRounds }

// lowerWhatLoses judges the protocol settings as a trade, and reports whether one had to be lowered.
func (v *verifier) lowerWhatLoses(plain *arm) bool {
	objection, objected := v.object(plain, v.base())
	if !objected {
		return false
	}
	settings := v.draft.protocols
	i := slices.IndexFunc(settings, func(s protocols.Setting) bool { return s.Moves(objection.bytes) })
	if i < 0 {
		i = len(settings) - 1
	}
	v.note("A %s of %s did not hold up: %s.", settings[i].Transport.LimitName(), units.Bytes(settings[i].EagerLimit), objection.text)
	lower := slices.DeleteFunc(v.searches[settings[i].Transport].Ladder(), func(rung protocols.Setting) bool {
		return rung.EagerLimit < rung.DefaultLimit || rung.EagerLimit >= settings[i].EagerLimit
	})
	v.draft.protocols = slices.Replace(slices.Clone(settings), i, i+1, lower[max(len(lower)-1, 0):]...)
	clear(v.reserve)
	return true
}

// protocolsGain reports whether all settings are proven. One that gains nothing
// is dropped, and one in doubt waits for the next look.
func (v *verifier) protocolsGain(plain *arm) bool {
	for i, setting := range v.draft.protocols {
		gain := plain.gain(v.base(), v.movedBy(setting))
		if v.proves(setting, gain) {
			continue
		}
		if v.isUnlikely(setting, gain, worthLastLook) {
			v.draft.protocols = slices.Delete(slices.Clone(v.draft.protocols), i, i+1)
		}
		return false
	}
	return true
}

func coveredBy(rule collectives.Rule) filter {
	return func(c cell) bool { return rule.Covers(c.op, c.bytes) }
}

// soundRules returns an arm's rules less those that do not hold up in its
// files. Plain is the same files without any rules.
func (v *verifier) soundRules(safety collectives.Safety, a, plain *arm) collectives.Rules {
	sound := slices.DeleteFunc(slices.Clone(a.choices.Rules), func(rule collectives.Rule) bool {
		if a.fault != nil {
			return rule.Covers(a.fault.Op, a.fault.Bytes)
		}
		return a.gain(plain, coveredBy(rule)).PNegative() < ruleLossAlpha
	})
	reason := "it was slower than the default algorithm when deployed"
	objection, objected := v.object(a, v.base())
	if objected && (a.fault != nil || len(sound) == len(a.choices.Rules)) {
		reason = objection.text
	}
	if objected && len(sound) == len(a.choices.Rules) {
		sound = slices.DeleteFunc(sound, func(rule collectives.Rule) bool { return rule.Covers(rule.Op, objection.bytes) })
		if len(sound) == len(a.choices.Rules) {
			sound = nil // no one rule is to blame
		}
	}
	sound = v.provable(sound)
	for _, rule := range a.choices.Rules {
		if !slices.Contains(sound, rule) {
			v.note("At %s, the rule for %s %s from %s was taken out: %s.", safety, rule.Op, rule.Candidate, units.Bytes(rule.FromBytes), reason)
		}
	}
	return sound
}
