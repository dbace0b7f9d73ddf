package tuner

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

const (
	// mergeLaunches are a pilot, and the fewest rounds and a check of two levels.
	mergeLaunches = 1 + 3*minVerifyRounds + 3
	// mergeShare of the budget is the most that is set aside for them.
	mergeShare     = 0.15
	maxMergeRounds = 8
)

// mergeReserve returns the time to set aside for verifying merged files.
func (s Sweep) mergeReserve(targets []target) (reserve time.Duration) {
	if s.Vet == nil || s.Plan.Recheck {
		return 0
	}
	var planned []Result
	for _, t := range targets {
		planned = append(planned, Result{Layout: t.layout, Standing: First})
	}
	served := s.served(planned)
	for _, ppn := range choose.PPNs(served) {
		i := slices.IndexFunc(targets, func(t target) bool { return t.layout == tuning.Packed(t.layout.Ranks, ppn) })
		if i >= 0 && len(choose.Family(served, ppn)) > 1 {
			reserve += mergeLaunches * targets[i].unit()
		}
	}
	return min(reserve, portion(s.Plan.Budget, mergeShare))
}

// served returns the results that are current once some new ones are published.
func (s Sweep) served(results []Result) []Result {
	served := slices.Clone(s.Current)
	for _, result := range results {
		if result.Standing.Publishes() {
			served = append(slices.DeleteFunc(served, func(r Result) bool { return r.Layout == result.Layout }), result)
		}
	}
	return served
}

// verifyMerges verifies the merged files of each family that the results belong to,
// and records the evidence with the largest of its results.
func (s Sweep) verifyMerges(ctx context.Context, r *runner, results []Result) error {
	served := s.served(results)
	for _, ppn := range choose.PPNs(served) {
		family, swept := choose.Family(served, ppn), choose.Family(results, ppn)
		if s.Vet == nil || s.Plan.Recheck || len(family) < 2 || len(swept) == 0 {
			continue
		}
		merged := map[collectives.Safety]choose.Merged{}
		for _, safety := range collectives.Levels() {
			merged[safety] = choose.Merge(family, safety, s.Vet)
		}
		if !slices.ContainsFunc(collectives.Levels(), func(safety collectives.Safety) bool { return !merged[safety].IsEmpty() }) {
			continue
		}
		largest := &results[slices.IndexFunc(results, func(r Result) bool { return r.Layout == swept[len(swept)-1].Layout })]
		t, err := pilot(ctx, r, s.Plan, s.Library, unmeasured(family, largest.Layout))
		if t.notes = &largest.Notes; err == nil {
			largest.Merges, err = verifyMerge(ctx, t, merged)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.layout, err)
		}
	}
	return nil
}

// unmeasured returns a layout in the middle of a family's widest gap below one that
// is known to fit the hosts. Without a gap it returns that one.
func unmeasured(family []Result, fits Layout) Layout {
	layout, widest := fits, 1
	for i := 1; i < len(family) && family[i].Ranks <= fits.Ranks; i++ {
		if low, high := family[i-1].Ranks, family[i].Ranks; high-low > widest {
			layout, widest = tuning.Packed(max(int(math.Sqrt(float64(low*high))), low+1), fits.PPN), high-low
		}
	}
	return layout
}

// verifyMerge runs each level's merged files beside the default, and then the
// correctness program. Their parts have proven gains, so they only must not lose.
func verifyMerge(ctx context.Context, t target, merged map[collectives.Safety]choose.Merged) (merges []Merge, err error) {
	base, byDigest := newConfiguration(Choices{}), map[string]*configuration{}
	configurations, d := []*configuration{base}, draft{rules: ruleSets{}}
	for _, safety := range collectives.Levels() {
		if m, name := merged[safety], digest.Of(merged[safety]); byDigest[name] == nil && !m.IsEmpty() {
			a := newConfiguration(Choices{Protocols: m.Protocols, Rules: rulesOn(m.Blocks, t.layout.Ranks)})
			a.blocks, byDigest[name], configurations = m.Blocks, a, append(configurations, a)
			d.settings, d.rules[safety] = m.Protocols, a.choices.Rules
		}
	}
	trials := verifyingTrials(t, d)
	cost, latest := t.costs.launch(trials)*time.Duration(len(configurations)), portion(t.plan.Budget, 1+overrunShare)
	for round := range maxMergeRounds {
		if end := t.spent + cost; end > latest || round >= minVerifyRounds && end+checkingCost(t, d) > t.plan.Budget {
			break
		}
		if err := t.round(ctx, Verify, round, configurations, trials, latest+cost); err != nil {
			return nil, err
		}
	}
	for _, safety := range collectives.Levels() {
		name := digest.Of(merged[safety])
		a := byDigest[name]
		if delete(byDigest, name); a == nil {
			continue
		}
		flaw, found := findDefect(t, a, base)
		if !a.isMeasured() {
			flaw.text = fmt.Sprintf("no time was left to verify them; try --budget %s", t.plan.nextBudget())
		} else if !found {
			if flaw.text, err = checkCorrectness(ctx, t, d, a, safety); err != nil {
				return nil, err
			}
		}
		if flaw.text != "" {
			t.note("The %s settings for the rank counts between the measured ones did not pass, and are not published: on %s, %s.", safety, t.layout, flaw.text)
			continue
		}
		merges = append(merges, Merge{Safety: safety, Digest: name, Layout: t.layout, Gain: gainOrNothing(a.gain(base, isCollective))})
	}
	return merges, nil
}

func rulesOn(blocks []Block, ranks int) (rules collectives.Rules) {
	for _, block := range blocks {
		if block.Ranks <= ranks {
			rules = block.Rules
		}
	}
	return rules
}
