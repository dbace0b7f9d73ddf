package tuner

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

const (
	// ruleLossAlpha is how sure it must be that a confirmed rule loses when deployed.
	ruleLossAlpha = 0.02
	// deployedAlpha is how sure it must be, at each of two looks, that a level's rules gain when deployed.
	deployedAlpha = 0.1
)

// judge lists the choices that hold up, and amends the draft where some do not.
// While there is time to verify it anew, a doubt is enough to amend it.
func (v *verifier) judge(mayAmend bool) {
	v.held = []Choices{{}}
	base, plain := v.measured.base(), v.measured.of(v.draft.protocolsOnly())
	if plain != base {
		if !plain.isMeasured() {
			return
		} else if d, found := findDefect(v.target, plain, base); found {
			v.lowerLimit(d)
			return
		}
	}
	// Confirmed rules stand on their own gain, under limits that do no harm.
	for _, safety := range collectives.Levels() {
		a := v.measured.of(v.draft.at(safety))
		if a == plain || !a.isMeasured() {
			continue
		}
		sound := v.soundRules(safety, a, plain, mayAmend)
		gains := a.gain(plain, v.differing(a.choices, plain.choices)).PPositive() < deployedAlpha
		if delete(v.reserve, safety); len(sound) == len(a.choices.Rules) && gains && a.gain(base, isCollective).Known() {
			v.held, v.reserve[safety] = append(v.held, a.choices), a.choices
		}
		v.draft.rules[safety] = sound
	}
	v.judgeLimits(plain)
}

func (a *configuration) isMeasured() bool { return a.fault != nil || len(a.rounds) >= minVerifyRounds }

// lowerLimit takes the eager limit that is to blame for a defect one step down.
func (v *verifier) lowerLimit(d defect) {
	settings := v.draft.settings
	i := slices.IndexFunc(settings, func(s protocols.Setting) bool {
		return slices.ContainsFunc(d.cells, func(c cell) bool { return d.bytes >= 0 && v.moves(s, c) })
	})
	if i < 0 {
		i = len(settings) - 1
	}
	v.note("A %s of %s did not hold up: %s.", settings[i].Transport.LimitName(), units.Bytes(settings[i].EagerLimit), d.text)
	lower := slices.DeleteFunc(v.draft.searches[settings[i].Transport].Ladder(), func(limit protocols.Setting) bool {
		return limit.EagerLimit < limit.DefaultLimit || limit.EagerLimit >= settings[i].EagerLimit
	})
	v.draft.settings = slices.Replace(slices.Clone(settings), i, i+1, lower[max(len(lower)-1, 0):]...)
	clear(v.reserve)
}

// judgeLimits lets the limits hold by themselves if all are proven. One that
// gains nothing is dropped, and one in doubt waits for the next look.
func (v *verifier) judgeLimits(plain *configuration) {
	for i, setting := range v.draft.settings {
		gain := stats.Pool(v.draft.evidence[setting], plain.gain(v.measured.base(), v.movedBy(setting)))
		switch {
		case slices.Contains(v.draft.proven, setting.Transport):
		case isProof(v.target, gain):
			v.draft.proven = append(slices.Clip(v.draft.proven), setting.Transport)
		case isUnlikely(gain, worthLastLook):
			noteNoGain(v.target, setting, gain)
			v.draft.settings = slices.Delete(slices.Clone(v.draft.settings), i, i+1)
			return
		default:
			return
		}
	}
	v.held = append(v.held, plain.choices)
}

func coveredBy(rule collectives.Rule) filter {
	return func(c cell) bool { return rule.Covers(c.op, c.bytes) }
}

// isInDoubt reports whether a rule's claim is slower when deployed, and has no gain left
// over all its fresh launches. One that is slow only now and then may have been confirmed by luck.
func (v *verifier) isInDoubt(rule collectives.Rule, a, plain *configuration) bool {
	claims := v.draft.offers.claims(a.choices.Rules)
	claim := claims[slices.IndexFunc(claims, func(claim collectives.Rules) bool { return slices.Contains(claim, rule) })]
	gain := a.gain(plain, func(c cell) bool { return !claim.Choice(c.op, c.bytes).IsDefault() })
	return gain.Mean < 0 && stats.Pool(gain, claimGain(v.target, v.draft.confirmed, claim)).PPositive() > deployedAlpha
}

// soundRules returns a configuration's rules less those that do not hold up in its
// files. Plain is the same files without any rules.
func (v *verifier) soundRules(safety collectives.Safety, a, plain *configuration, mayAmend bool) collectives.Rules {
	sound := slices.DeleteFunc(slices.Clone(a.choices.Rules), func(rule collectives.Rule) bool {
		if a.fault != nil {
			return rule.Covers(a.fault.Op, a.fault.Bytes)
		}
		return a.gain(plain, coveredBy(rule)).Nominal().PNegative() < ruleLossAlpha || mayAmend && v.isInDoubt(rule, a, plain)
	})
	reason := "it was slower than the default algorithm when deployed"
	d, found := findDefect(v.target, a, v.measured.base())
	if found && (a.fault != nil || len(sound) == len(a.choices.Rules)) {
		reason = d.text
	}
	if found && len(sound) == len(a.choices.Rules) {
		sound = slices.DeleteFunc(sound, func(rule collectives.Rule) bool { return rule.Covers(rule.Op, d.bytes) })
		if len(sound) == len(a.choices.Rules) {
			sound = nil // no one rule is to blame
		}
	}
	sound = v.draft.offers.provable(v.target, sound)
	for _, rule := range a.choices.Rules {
		if !slices.Contains(sound, rule) {
			v.note("At %s, the rule for %s %s from %s was taken out: %s.", safety, rule.Op, rule.Candidate, units.Bytes(rule.FromBytes), reason)
		}
	}
	return sound
}
