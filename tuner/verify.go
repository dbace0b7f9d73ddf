package tuner

import (
	"context"
	"maps"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

const (
	minVerifyRounds, maxVerifyRounds = 3, 30
	// firstLookShare of the time passes before the draft is first judged. The
	// rest verifies an amended draft, or else tightens the intervals.
	firstLookShare = 0.6
	// amendedShare of the time may be added, if an amended draft would otherwise go unverified.
	amendedShare = 0.1
	// tunedShare of the default's time is hoped for until a round has been timed.
	tunedShare = 0.8
)

// A draft is what is to be published, if it holds up.
type draft struct {
	parameters
	offers offers
	rules  ruleSets
	// confirmed are the times that the rules were confirmed on.
	confirmed table
}

func (d draft) at(safety collectives.Safety) Choices {
	return d.settings.At(safety).Choices(d.rules[safety]...)
}

// A verification is what the verify phase found.
type verification struct {
	measured measurements
	// passed are each level's choices that held up, or else a safer level's.
	passed map[collectives.Safety]Choices
	// withdrawal says why the incumbent can no longer stand, or is "".
	withdrawal string
	proposals  map[string]proposal
}

// A verifier is a verification under way. Levels whose files are alike share a configuration.
type verifier struct {
	target
	draft    draft
	trials   []bench.Trial
	measured measurements
	rounds   int
	// cost is what a launch takes, as far as is known.
	cost time.Duration
	// held are the choices that the latest judgement found nothing against.
	held []Choices
	// reserve has each level's last choices that held, for when the time ends before
	// they have been verified without settings that gained nothing.
	reserve   map[collectives.Safety]Choices
	incumbent *Result
}

func newVerifier(t target, d draft, incumbent *Result) *verifier {
	timed := d
	if incumbent != nil && len(d.rules) == 0 {
		timed.rules = ruleSets{}
		for _, level := range incumbent.Levels {
			timed.rules[level.Safety] = level.Rules
		}
	}
	trials := verifyingTrials(t, timed)
	d.rules, d.doubts = maps.Clone(d.rules), maps.Clone(d.doubts)
	return &verifier{
		target: t, draft: d, trials: trials, cost: t.costs.launch(trials), incumbent: incumbent, reserve: map[collectives.Safety]Choices{},
	}
}

// verify runs the very files of a draft in launches that alternate with the
// default's and any incumbent's, and amends the draft where it does not hold up.
func verify(ctx context.Context, t target, d draft, incumbent *Result, until time.Duration) (verification, error) {
	v := newVerifier(t, d, incumbent)
	v.cost = portion(v.cost, tunedShare)
	until -= checkingCost(t, d)
	all := until - t.spent
	for look, latest := t.spent+portion(all, firstLookShare), until; ; look, latest = until, until+portion(all, amendedShare) {
		before := v.rounds
		if err := v.measure(ctx, look, latest); err != nil {
			return verification{}, err
		}
		if v.rounds == before && v.slack > 0 && !v.isSettled() {
			until, v.slack = min(until+v.slack, v.plan.Budget), 0
			if err := v.measure(ctx, v.spent, until); err != nil {
				return verification{}, err
			}
		}
		if v.rounds == before {
			break
		}
		if err := v.retest(ctx, until); err != nil {
			return verification{}, err
		}
		v.judge(v.spent+v.cost*time.Duration(minVerifyRounds*len(v.enlist())) <= until)
	}
	passed, err := v.checkLevels(ctx)
	if err != nil {
		return verification{}, err
	}
	withdrawal, err := v.withdrawal(ctx)
	return verification{v.measured, passed, withdrawal, d.proposals}, err
}

// isSettled reports whether all that is left of the draft has been measured.
func (v *verifier) isSettled() bool {
	return !slices.ContainsFunc(v.enlist(), func(a *configuration) bool { return !a.isMeasured() })
}

// verifyingTrials returns the trials of every configuration. The workloads, strained
// calls and collectives that are only touched are among them so that their losses are shown.
func verifyingTrials(t target, d draft) []bench.Trial {
	sizes, ops := heldOutSizes(t.scope), t.ops()
	if len(d.settings) > 0 {
		ops = slices.Clone(t.tradeOps())
	}
	for _, safety := range collectives.Levels() {
		for _, rule := range d.rules[safety] {
			for _, op := range t.library.Touched(rule) {
				if !t.plan.isForOneProgram() && !slices.Contains(ops, op) && !t.hasFailed(op, collectives.Candidate{}) {
					ops = append(ops, op)
				}
			}
		}
	}
	trials := t.deployedTimings(ops, sizes)
	for _, trial := range trials {
		if strained, ok := bench.Strained(trial.Op); ok {
			trial.Op = strained
			trials = append(trials, trial)
		}
	}
	if len(d.settings) > 0 {
		trials = append(trials, t.workloadTimings(d.settings)...)
	}
	return trials
}

// enlist returns the configurations to launch, most important first, and adds new ones to the measured.
func (v *verifier) enlist() (wanted []*configuration) {
	all := []Choices{{}}
	for _, safety := range []collectives.Safety{collectives.Strict, collectives.Fast, collectives.Reproducible} {
		if all = append(all, v.draft.at(safety).Plain(), v.draft.at(safety)); v.incumbent != nil {
			all = append(all, v.incumbent.Level(safety).Choices)
		}
	}
	for _, choices := range all {
		a := v.measured.of(choices)
		if !slices.Contains(v.measured, a) {
			v.measured = append(v.measured, a)
		}
		if !slices.Contains(wanted, a) && a.fault == nil {
			wanted = append(wanted, a)
		}
	}
	return wanted
}

// measure runs rounds up to the next look, or beyond it until all configurations have had
// their fewest. If they could not get those by until, the least needed are left out.
func (v *verifier) measure(ctx context.Context, look, until time.Duration) error {
	configurations := v.enlist()
	owed := func() (rounds int) {
		for _, a := range configurations {
			rounds = max(rounds, minVerifyRounds-len(a.rounds))
		}
		return rounds
	}
	for {
		// A launch over the time is better than a configuration fewer.
		for len(configurations) > 0 && v.spent+v.cost*time.Duration(owed()*len(configurations)-1) > until {
			i := v.leastNeeded(configurations)
			configurations = slices.Delete(configurations, i, i+1)
		}
		hasTime := v.rounds < maxVerifyRounds && v.spent+v.cost*time.Duration(len(configurations)) <= look
		if len(configurations) < 2 || owed() == 0 && !hasTime {
			return nil
		}
		start := v.spent
		if err := v.round(ctx, Verify, v.rounds, configurations, v.trials, until+3*v.cost); err != nil {
			return err
		}
		v.rounds++
		// A hang says nothing of what the next launch will take.
		v.cost = min((v.spent-start)/time.Duration(len(configurations)), 2*v.cost)
		configurations = slices.DeleteFunc(configurations, func(a *configuration) bool { return a.fault != nil })
	}
}

// leastNeeded picks the last configuration, unless one has held up already and no other is compared with it.
func (v *verifier) leastNeeded(configurations []*configuration) int {
	isIncumbent := func(a *configuration) bool {
		return v.incumbent != nil && slices.ContainsFunc(v.incumbent.Levels, func(l Level) bool { return l.Equal(a.choices) })
	}
	owesIncumbent := slices.ContainsFunc(configurations, func(a *configuration) bool { return isIncumbent(a) && !a.isMeasured() })
	for i, a := range slices.Backward(configurations) {
		if len(a.choices.Rules) > 0 && slices.ContainsFunc(v.held, a.choices.Equal) && !isIncumbent(a) && !owesIncumbent {
			return i
		}
	}
	return len(configurations) - 1
}

// checkLevels gives each level its own choices if they held and pass the
// correctness program, or else the best of a safer level's.
func (v *verifier) checkLevels(ctx context.Context) (map[collectives.Safety]Choices, error) {
	passed := map[collectives.Safety]Choices{}
	var safer Choices
	for _, safety := range collectives.Levels() {
		own := v.draft.at(safety)
		if kept, ok := v.reserve[safety]; ok && !v.measured.of(own).isMeasured() {
			own, v.held = kept, append(v.held, kept)
			v.note("No time was left to verify the rules without those settings, so they stay. They do no harm.")
		}
		if !own.Equal(safer) && !slices.ContainsFunc(v.held, own.Equal) {
			v.noteUnverified()
		}
		options := []Choices{own}
		if len(safer.Rules) == 0 {
			options = append(options, v.draft.at(safety).Plain())
		}
		for _, choices := range slices.CompactFunc(options, Choices.Equal) {
			if choices.Equal(safer) || !slices.ContainsFunc(v.held, choices.Equal) {
				continue
			}
			wrong, err := checkCorrectness(ctx, v.target, v.draft, v.measured.of(choices), safety)
			if err != nil {
				return nil, err
			} else if wrong == "" {
				safer = choices
				break
			}
			v.note("What was selected for %s failed the correctness program and was left out: %s.", safety, wrong)
		}
		passed[safety] = safer
	}
	return passed, nil
}

// noteUnverified blames the budget only where a larger one would buy more launches.
func (v *verifier) noteUnverified() {
	if v.rounds >= maxVerifyRounds {
		v.note("Some of what was selected was still in doubt after %d launches a side, and was left out.", v.rounds)
		return
	}
	v.lacked("Some of what was selected could not be verified in the time left, and was left out.")
}
