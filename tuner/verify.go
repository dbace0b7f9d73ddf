package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const (
	minVerifyRounds, maxVerifyRounds = 3, 30
	// firstLookShare of the time passes before the draft is first judged. The
	// rest verifies an amended draft, or else tightens the intervals.
	firstLookShare = 0.6
	// tunedShare of the default's time is hoped for until a round has been timed.
	tunedShare = 0.8
)

// A draft is what is to be published, if it holds up.
type draft struct {
	protocols []protocols.Setting
	rules     ruleSets
}

func (d draft) at(safety collectives.Safety) tuning.Choices {
	return tuning.Choices{Protocols: d.protocols, Rules: d.rules[safety]}
}

func (d draft) protocolsOnly() tuning.Choices { return tuning.Choices{Protocols: d.protocols} }

// A verifier runs the very files of a draft in launches that alternate with
// the default's. Levels whose files are alike share an arm.
type verifier struct {
	*run
	draft  draft
	trials []bench.Trial
	arms   []*arm
	rounds int
	// cost is what a launch takes, as far as is known.
	cost time.Duration
	// held are the arms that the latest judgement found nothing against.
	held []*arm
	// reserve has each level's last rules that held, for when the time ends before
	// they have been verified without a limit that gained nothing.
	reserve map[collectives.Safety]*arm
	// incumbent is the current result, if it covers the same cells.
	incumbent *tuning.Result
}

// verify fills in the result's levels and standing.
func (r *run) verify(ctx context.Context, d draft, until time.Duration) error {
	v := &verifier{run: r, draft: d, trials: r.verification(d), reserve: map[collectives.Safety]*arm{}}
	if current := r.current(); current != nil && current.Scope.Covers(r.Scope) && r.Scope.Covers(current.Scope) {
		v.incumbent = current
	}
	v.cost = portion(r.costs.launch(v.trials), tunedShare)
	until -= v.checkingCost()
	for look := r.spent + portion(until-r.spent, firstLookShare); ; look = until {
		before := v.rounds
		if err := v.measure(ctx, look, until); err != nil {
			return err
		}
		if v.rounds == before {
			break
		}
		if err := v.appeal(ctx, until); err != nil {
			return err
		}
		v.judge()
	}
	chosen, err := v.choose(ctx)
	if err != nil {
		return err
	}
	for _, safety := range collectives.Levels() {
		r.Levels = append(r.Levels, tuning.Level{Safety: safety, Choices: chosen[safety].choices, Verified: v.verdict(chosen[safety])})
	}
	r.Standing = v.standing(chosen)
	return nil
}

// verification returns the trials of every arm. Point-to-point messages, and
// collectives that are only touched, are among them so that their losses are shown.
func (r *run) verification(d draft) []bench.Trial {
	sizes, ops := heldOutSizes(r.Scope), slices.Clone(r.ops)
	if len(d.protocols) > 0 {
		ops = slices.Clone(r.tradeOps())
	}
	for _, safety := range collectives.Levels() {
		for _, rule := range d.rules[safety] {
			for _, op := range r.Library.Touched(rule) {
				if !r.Plan.isForOneProgram() && !slices.Contains(ops, op) && !r.dropped(op, collectives.Candidate{}) {
					ops = append(ops, op)
				}
			}
		}
	}
	trials := r.armTimings(ops, sizes)
	for _, setting := range d.protocols {
		moved := slices.DeleteFunc(slices.Clone(sizes), func(bytes int) bool { return !setting.Moves(bytes) })
		peers := r.peers(setting.Transport)
		trials = append(trials, r.messageTimings(peers[len(peers)-1:], moved)...)
	}
	return trials
}

// arm returns the arm of some choices, which may not have been launched yet.
func (v *verifier) arm(choices tuning.Choices) *arm {
	i := slices.IndexFunc(v.arms, func(a *arm) bool { return a.choices.Equal(choices) })
	if i < 0 {
		i, v.arms = len(v.arms), append(v.arms, newArm(choices))
	}
	return v.arms[i]
}

func (v *verifier) base() *arm { return v.arm(tuning.Choices{}) }

// wanted returns the arms to launch, most important first.
func (v *verifier) wanted() []*arm {
	all := []*arm{v.base(), v.arm(v.draft.protocolsOnly())}
	for _, safety := range []collectives.Safety{collectives.Strict, collectives.Fast, collectives.Reproducible} {
		all = append(all, v.arm(v.draft.at(safety)))
		if v.incumbent != nil {
			all = append(all, v.arm(v.incumbent.Level(safety).Choices))
		}
	}
	var wanted []*arm
	for _, a := range all {
		if !slices.Contains(wanted, a) && a.fault == nil {
			wanted = append(wanted, a)
		}
	}
	return wanted
}

// measure runs rounds up to the next look, or beyond it until all arms have had
// their fewest. Arms that could not get those by until are left out.
func (v *verifier) measure(ctx context.Context, look, until time.Duration) error {
	arms := v.wanted()
	owed := func() (rounds int) {
		for _, a := range arms {
			rounds = max(rounds, minVerifyRounds-len(a.rounds))
		}
		return rounds
	}
	for {
		// A launch over the time is better than an arm fewer.
		for len(arms) > 0 && v.spent+v.cost*time.Duration(owed()*len(arms)-1) > until {
			arms = arms[:len(arms)-1]
		}
		hasTime := v.rounds < maxVerifyRounds && v.spent+v.cost*time.Duration(len(arms)) <= look
		if len(arms) < 2 || owed() == 0 && !hasTime {
			return nil
		}
		start := v.spent
		if err := v.round(ctx, Verify, v.rounds, arms, v.trials, until+3*v.cost); err != nil {
			return err
		}
		v.rounds++
		// A hang says nothing of what the next launch will take.
		v.cost = min((v.spent-start)/time.Duration(len(arms)), 2*v.cost)
		arms = slices.DeleteFunc(arms, func(a *arm) bool { return a.fault != nil })
	}
}

// choose gives each level its own arm if that held and passes the correctness
// program, or else the best of a safer level's.
func (v *verifier) choose(ctx context.Context) (map[collectives.Safety]*arm, error) {
	chosen := map[collectives.Safety]*arm{}
	safer := v.base()
	for _, safety := range collectives.Levels() {
		own := v.arm(v.draft.at(safety))
		if kept := v.reserve[safety]; kept != nil && !own.isMeasured() {
			own, v.held = kept, append(v.held, kept)
			v.note("No time was left to verify the rules without that limit, so it stays with them. It does no harm.")
		}
		if own != safer && !slices.Contains(v.held, own) {
			v.noteUnverified()
		}
		options := []*arm{own}
		if safer == v.base() {
			options = append(options, v.arm(v.draft.protocolsOnly()))
		}
		for _, a := range slices.Compact(options) {
			if a == safer || !slices.Contains(v.held, a) {
				continue
			}
			right, err := v.isCorrect(ctx, a.choices, safety)
			if err != nil {
				return nil, err
			}
			if right {
				safer = a
				break
			}
		}
		chosen[safety] = safer
	}
	return chosen, nil
}

// noteUnverified advises a larger budget only where that would buy more launches.
func (v *verifier) noteUnverified() {
	if v.rounds >= maxVerifyRounds {
		v.note("Some of what was selected was still in doubt after %d launches a side, and was left out.", v.rounds)
		return
	}
	v.note("Some of what was selected could not be verified in the time left, and was left out; try --budget %s.", roundUp(2*v.Plan.Budget))
}
