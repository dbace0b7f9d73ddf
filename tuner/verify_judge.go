package tuner

import (
	"maps"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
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
	base := v.measured.base()
	var sound []collectives.Safety
	for _, safety := range collectives.Levels() {
		a, plain := v.measured.of(v.draft.at(safety)), v.measured.of(v.draft.at(safety).Plain())
		if plain != base && !plain.isMeasured() {
			sound = append(sound, safety)
			continue
		} else if d, found := findDefect(v.target, plain, base); found {
			v.amend(safety, d)
			break
		}
		// Confirmed rules stand on their own gain, under settings that do no harm.
		if sound = append(sound, safety); a == plain || !a.isMeasured() {
			continue
		}
		rules := v.soundRules(safety, a, plain, mayAmend)
		for v.plan.PerCall && a.fault == nil && 0 < len(rules) && len(rules) < len(a.choices.Rules) {
			a = v.adopt(a.keeping(rules, plain))
			rules = v.soundRules(safety, a, plain, mayAmend)
		}
		gains := a.gain(plain, v.differing(a.choices, plain.choices)).PPositive() < deployedAlpha
		if delete(v.reserve, safety); len(rules) == len(a.choices.Rules) && gains && a.gain(base, isCollective).Known() {
			v.held, v.reserve[safety] = append(v.held, a.choices), a.choices
		}
		v.draft.rules[safety] = rules
	}
	for _, safety := range sound {
		if !v.settlesDoubt(safety) {
			return
		} else if plain := v.measured.of(v.draft.at(safety).Plain()); plain.isMeasured() {
			v.held = append(v.held, plain.choices)
		}
	}
}

// adopt adds a configuration to the measured ones, unless its choices have had launches of their own.
func (v *verifier) adopt(a *configuration) *configuration {
	if own := v.measured.of(a.choices); own.isMeasured() {
		return own
	}
	v.measured = append(slices.DeleteFunc(v.measured, func(other *configuration) bool { return other.choices.Equal(a.choices) }), a)
	return a
}

func (a *configuration) isMeasured() bool { return a.fault != nil || len(a.rounds) >= minVerifyRounds }

// ownSettings returns those that a level adds to the safer ones', which have held up.
func (d draft) ownSettings(safety collectives.Safety) Settings {
	return d.settings.Where(func(s Setting) bool { return s.Safety == safety })
}

// amend takes the setting that is to blame for a level's defect one step back: an
// eager limit that moves the cells, or else the weakest knob.
func (v *verifier) amend(safety collectives.Safety, d defect) {
	own := v.draft.ownSettings(safety)
	blamed := own[len(own)-1]
	for _, s := range slices.Backward(own) {
		if s.IsLimit() && (d.bytes >= 0 || d.op != "") && slices.ContainsFunc(d.cells, v.movedBy(s)) {
			blamed = s
		}
	}
	v.note("%s did not hold up: %s.", blamed, d.text)
	i := slices.Index(v.draft.settings, blamed)
	v.draft.settings = slices.Replace(slices.Clone(v.draft.settings), i, i+1, v.draft.lowered(blamed)...)
	maps.DeleteFunc(v.reserve, func(level collectives.Safety, _ Choices) bool { return level.Allows(safety) })
	if _, isInDoubt := v.draft.doubts[safety]; isInDoubt {
		v.draft.doubts[safety] = stats.Estimate{} // it was another set's
	}
}

// settlesDoubt reports whether a level's own settings are proven. Those that
// gain nothing are dropped, and those in doubt wait for the next look.
func (v *verifier) settlesDoubt(safety collectives.Safety) bool {
	evidence, isInDoubt := v.draft.doubts[safety]
	own, all := v.draft.ownSettings(safety), v.draft.settings.At(safety)
	if !isInDoubt || len(own) == 0 {
		return true
	}
	gain := stats.Pool(evidence, v.measured.of(all.Choices()).gain(v.measured.of(all.Without(own...).Choices()), v.judgedOn(v.draft.proposals, own...)))
	if isProof(v.target, gain) {
		delete(v.draft.doubts, safety)
		return true
	} else if isUnlikely(gain, worthLastLook) {
		noteNoGain(v.target, own, gain)
		v.draft.settings = v.draft.settings.Without(own...)
	}
	return false
}

// judgedOn is actedOnBy for settings that may have been amended, or found elsewhere.
func (t target) judgedOn(known map[string]proposal, settings ...Setting) filter {
	var proposals []proposal
	for _, s := range settings {
		proposals = append(proposals, t.proposalFor(known, s))
	}
	return t.actedOnBy(proposals...)
}

// proposalFor returns a setting's own proposal, or else one that says nothing of it.
func (t target) proposalFor(known map[string]proposal, s Setting) proposal {
	if p := known[s.Name]; p.Setting == s {
		return p
	}
	return proposal{Setting: s, toBytes: t.scope.MaxBytes}
}

func coveredBy(rule collectives.Rule) filter {
	return func(c cell) bool { return rule.Covers(c.op, c.bytes) }
}

func strainedUnder(rule collectives.Rule) filter {
	return func(c cell) bool { return c.op != rule.Op && rule.Covers(bench.Unstrained(c.op), c.bytes) }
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
			return rule.Covers(bench.Unstrained(a.fault.Op), a.fault.Bytes)
		}
		if strained := a.gain(plain, strainedUnder(rule)); strained.Mean < math.Log(harmless) && strained.Nominal().PNegative() < ruleLossAlpha {
			return true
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
