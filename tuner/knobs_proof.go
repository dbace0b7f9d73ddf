package tuner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
)

const (
	// A set is judged after each round from firstLook to lastLook, so that launches go to what is still unclear.
	firstLook, lastLook = 3, 15
	// Those looks see much the same data, and raise the false-alarm rate less than proofLooks separate ones would.
	// They share it with verification's, so stopping at the first success is safe.
	proofLooks, verifyLooks = 5, 2
	// neededAlpha is how sure it must be that a set is slower without one of its settings. Harm and promise count from clearAlpha.
	neededAlpha, clearAlpha = 0.005, 0.01
	// The strongest setting is first tried alone if it seemed to get dominantShare of the gain.
	dominantShare = 0.6
	// An unproven set is kept at the p-value worthLastLook. With a largeGain, which
	// one odd launch of three can hide, it gets as far as verification at worthVerifying.
	worthVerifying, worthLastLook, largeGain = 0.15, 0.02, 1.15
)

// A prover cuts some proposals down to those that are needed, in fresh launches on held-out sizes.
type prover struct {
	target
	settled   Settings
	proposals []proposal
	// needed have shown that the set is slower without them, idle that it is not, and harmful, one at a time, that it loses somewhere.
	needed, idle, harmful Settings
	measured              measurements
	rounds                int
	// triesAlone says that the next look compares the strongest setting alone with the whole set.
	triesAlone bool
}

// deadlines are when a proof should end: if verification is likely to finish it, if not, and at the latest.
type deadlines struct{ promising, usual, latest time.Duration }

// prove adds those of one level's proposals that are needed, unless together they gain nothing. A set that
// promises well when the time or the launches end stays in doubt, for verification to decide.
func (found *parameters) prove(ctx context.Context, t target, proposals []proposal, launches *int, by deadlines) error {
	if len(proposals) == 0 {
		return nil
	}
	safety := proposals[0].Safety
	p := prover{target: t, settled: found.settings.At(safety), proposals: slices.Clone(proposals)}
	p.triesAlone = len(proposals) > 2 && proposals[0].share > dominantShare
	for _, proposal := range proposals {
		found.proposals[proposal.Name] = proposal
	}
	// The word of the curves is enough to verify a lone limit on. A program's
	// short budget has no room to verify rules both with it and without.
	if len(proposals) > 1 || !proposals[0].IsLimit() || t.plan.isForOneProgram() {
		by.usual = max(by.usual, min(by.latest, t.spent+p.lookCost()))
	}
	// Verification compares a level only with the safer ones, so beside a setting of its own level it could not settle a doubt.
	mayDoubt := !slices.ContainsFunc(p.settled, func(s Setting) bool { return s.Safety == safety })
	for configurations := p.wanted(); len(configurations) > 0; configurations = p.wanted() {
		until := by.usual
		if mayDoubt && len(p.open()) == 0 && p.gain().Nominal().PPositive() < clearAlpha {
			until = by.promising
		}
		if t.spent+p.lookCost() > until || *launches < roundsToLook(configurations)*len(configurations) {
			if p.rounds > 0 || len(p.proposals) == 1 {
				break
			}
			// Not even the first look fits, but that of a smaller set may.
			p.dropWeakest(settingsOf(p.proposals))
			p.triesAlone = p.triesAlone && len(p.proposals) > 2
			continue
		}
		trials, limit := p.trials(), until+p.lookCost()
		for range roundsToLook(configurations) {
			if err := t.round(ctx, Limits, p.rounds, configurations, trials, limit); err != nil {
				return err
			}
			p.rounds, *launches = p.rounds+1, *launches-len(configurations)
		}
		p.look()
	}
	p.dropHarmful()
	p.dropUnproven()
	if gain := p.gain(); p.stands(gain, mayDoubt) {
		if found.settings = append(found.settings, settingsOf(p.proposals)...); !isProof(t, gain) {
			found.doubts[safety] = gain
		}
		for _, proposal := range p.proposals {
			found.proposals[proposal.Name] = proposal
		}
	}
	return nil
}

// with returns the configuration of the proposals less some.
func (p *prover) with(less ...Setting) *configuration {
	a := p.measured.of(slices.Concat(p.settled, settingsOf(p.proposals).Without(less...)).Choices())
	if !slices.Contains(p.measured, a) {
		p.measured = append(p.measured, a)
	}
	return a
}

func (p *prover) base() *configuration { return p.with(settingsOf(p.proposals)...) }

func (p *prover) gain() stats.Estimate { return p.with().gain(p.base(), p.actedOnBy(p.proposals...)) }

// open returns the settings that are yet to be judged. A lone one stands or falls with the set.
func (p *prover) open() Settings {
	if len(p.proposals) == 1 {
		return nil
	}
	return settingsOf(p.proposals).Without(slices.Concat(p.needed, p.idle, p.harmful)...)
}

// wanted returns the configurations of the next look, or none if all is decided.
func (p *prover) wanted() (wanted []*configuration) {
	if len(p.proposals) == 0 || p.with().fault != nil || len(p.with().rounds) >= lastLook {
		return nil
	}
	if p.triesAlone {
		return []*configuration{p.with(settingsOf(p.proposals[1:])...), p.base(), p.with()}
	}
	for _, setting := range p.open() {
		wanted = append(wanted, p.with(setting))
	}
	if gain := p.gain(); !isProof(p.target, gain) && (len(wanted) > 0 || !isFutile(gain, math.Log(minGain))) {
		wanted = append(wanted, p.base())
	}
	if len(wanted) == 0 {
		return nil
	}
	return append(wanted, p.with())
}

// trials are at first those of all sizes, to show any loss, and then only those that the proposals act on.
func (p *prover) trials() []bench.Trial {
	acts := p.actedOnBy(p.proposals...)
	isActedOn := func(trial bench.Trial) bool { return acts(cellOf(trial)) }
	trials := p.sampleTrials(heldOutSizes(p.scope))
	if !slices.ContainsFunc(trials, isActedOn) {
		trials = p.deployedTimings(p.tradeOps(), heldOutSizes(p.scope))
	} else if p.rounds == 0 && len(settingsOf(p.proposals).Choices().Knobs) > 0 {
		return trials
	}
	return slices.DeleteFunc(trials, func(trial bench.Trial) bool { return !isActedOn(trial) })
}

func (p *prover) lookCost() time.Duration {
	wanted := p.wanted()
	return p.costs.launch(p.trials()) * time.Duration(roundsToLook(wanted)*len(wanted))
}

func roundsToLook(configurations []*configuration) int {
	rounds := 1
	for _, a := range configurations {
		rounds = max(rounds, firstLook-len(a.rounds))
	}
	return rounds
}

// look judges the open settings. Two may stand in for each other and both seem idle, so
// only one is dropped at a time. None that runs is dropped while the others' launches still count on it.
func (p *prover) look() {
	if rest := p.proposals[1:]; p.triesAlone {
		if p.triesAlone = false; !isUnlikely(p.with().gain(p.with(settingsOf(rest)...), p.actedOnBy(rest...)), worthVerifying) {
			return
		}
		for len(p.proposals) > 1 {
			p.dropWeakest(settingsOf(p.proposals[1:]))
		}
	}
	for i, proposal := range p.proposals {
		whole, without := p.with(), p.with(proposal.Setting)
		if harm := p.harm(proposal, whole, without); harm != "" && len(p.harmful) == 0 {
			p.note("%s did not hold up: %s.", proposal.Setting, harm)
			p.harmful = append(p.harmful, proposal.Setting)
		}
		if !slices.Contains(p.open(), proposal.Setting) {
			continue
		}
		gain := p.added(proposal)
		if p.proposals[i].gain = gain; gain.PPositive() < neededAlpha && gain.Mean > proposal.cost {
			p.needed = append(p.needed, proposal.Setting)
		} else if isFutile(gain, max(proposal.cost, math.Log(minGain))) {
			p.idle = append(p.idle, proposal.Setting)
		}
	}
	if len(p.open()) > 0 && p.with().fault == nil {
		return
	}
	if p.dropHarmful(); len(p.idle) > 0 {
		p.dropWeakest(p.idle)
	}
}

// added estimates what a setting adds to the others. Its few launches tell the noise less well than those of all do.
func (p *prover) added(proposal proposal) stats.Estimate {
	var all []stats.Estimate
	cells := p.with().cells(p.actedOnBy(proposal))
	for _, other := range p.proposals {
		all = append(all, p.with().gainOn(p.with(other.Setting), cells))
	}
	return all[slices.Index(settingsOf(p.proposals), proposal.Setting)].WithNoiseOf(all)
}

func (p *prover) dropHarmful() {
	for _, setting := range p.harmful {
		p.drop(setting)
	}
	p.harmful = nil
}

// harm says how a knob fails, or clearly loses: against the others alone, and against none of them. The losses of an eager limit are for verification, which can lower it.
func (p *prover) harm(proposal proposal, whole, without *configuration) string {
	if whole.fault != nil && without.fault == nil && len(without.rounds) > 0 {
		return whole.fault.String()
	}
	for _, loss := range losingPlaces(p.target, whole, without) {
		if !proposal.IsLimit() && loss.gain.Nominal().PNegative() < clearAlpha && whole.gainAt(p.base(), loss.distance, loss.cells).Nominal().PNegative() < clearAlpha {
			return loss.defect().text
		}
	}
	return ""
}

func isFutile(gain stats.Estimate, least float64) bool {
	return gain.Known() && gain.Mean+gain.StdErr < least
}

func (p *prover) drop(setting Setting) {
	p.proposals, p.idle = slices.DeleteFunc(p.proposals, func(other proposal) bool { return other.Setting == setting }), nil
	for _, other := range p.proposals {
		if slices.Contains(other.partners, setting) {
			p.needed = p.needed.Without(other.Setting) // it was needed only beside the one that went
		}
	}
}

// dropWeakest drops the one of some settings that earns least over its cost. Of two that earn alike, the dearer goes.
func (p *prover) dropWeakest(settings Settings) {
	some := slices.DeleteFunc(slices.Clone(p.proposals), func(proposal proposal) bool { return !slices.Contains(settings, proposal.Setting) })
	slices.Reverse(some)
	weakest := slices.MinFunc(some, func(a, b proposal) int { return cmp.Compare(a.earned(), b.earned()) })
	if knob, _ := p.plan.knob(weakest.Setting); p.rounds == 0 {
		p.lacked("The budget left too few launches to prove a gain from " + weakest.Setting.String() + ".")
	} else if weakest.IsLimit() || knob.Site {
		p.note("%s was left out: it added no clear gain to %s.", weakest.Setting, listOf(settingsOf(p.proposals).Without(weakest.Setting)))
	}
	p.drop(weakest.Setting)
}

// earned counts only as much of the gain as its error leaves. The screening has
// a say within that error, so of two that are known to gain alike the cheaper stays.
func (p proposal) earned() float64 {
	if !p.gain.Known() {
		return p.expected/2 - p.cost
	}
	return max(p.gain.Mean-p.gain.StdErr, 0) + min(p.expected/2, p.gain.StdErr) - p.cost
}

// dropUnproven leaves those that are needed, or else the best one.
func (p *prover) dropUnproven() {
	for {
		unproven := settingsOf(p.proposals).Without(p.needed...)
		if len(unproven) == 0 || len(p.proposals) == 1 {
			return
		}
		p.dropWeakest(unproven)
	}
}

// stands reports whether what is left of the set goes on to verification.
func (p *prover) stands(gain stats.Estimate, mayDoubt bool) bool {
	promising := worthLastLook
	if gain.Mean > math.Log(largeGain) {
		promising = worthVerifying
	}
	switch {
	case len(p.proposals) == 0 || p.with().fault != nil:
		return false
	case isProof(p.target, gain):
		return true
	case isUnlikely(gain, promising):
		noteNoGain(p.target, settingsOf(p.proposals), gain)
		return false
	case !mayDoubt || !gain.Known() && len(p.needed) == 0 && !p.proposals[0].IsLimit() && !p.plan.isForOneProgram():
		p.lacked("The budget left too few launches to prove a gain from " + listOf(settingsOf(p.proposals)) + ".")
		return false
	}
	return true
}

// isProof reports whether one look at a gain proves it. The set was picked among others, which halves its share.
func isProof(t target, gain stats.Estimate) bool {
	return gain.PPositive() < t.alpha/(2*(proofLooks+verifyLooks))
}

// isUnlikely reports that unproven settings are not worth waiting for. Dropping
// them later leaves less time to verify the rules without them.
func isUnlikely(gain stats.Estimate, promising float64) bool {
	return gain.Known() && (gain.Nominal().PPositive() > promising || gain.Mean < math.Log(minGain))
}

func noteNoGain(t target, settings Settings, gain stats.Estimate) {
	t.note("No clear gain came from %s: the speed-up on the sizes concerned was %.2f.", listOf(settings), gain.Gain().Ratio)
}

func listOf(settings Settings) string {
	var names []string
	for _, setting := range settings {
		names = append(names, setting.String())
	}
	return english.WordSeries(names, "and")
}
