package tuner

import (
	"context"
	"fmt"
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

// reserveFor returns the time to set aside for verifying the files that some layouts are merged into.
func (s Sweep) reserveFor(targets []target) (reserve time.Duration) {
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

// needsVerifying reports whether merged choices make files that no sweep has verified.
func (s Sweep) needsVerifying(merged choose.Merged, results []Result, safety collectives.Safety) bool {
	return merged.NeedsVerifying(results, safety) && !slices.Contains(s.Verified, digest.Of(merged))
}

// A mergeTest is a region's choices that are yet to be verified, and the layout to run them on.
type mergeTest struct {
	layout Layout
	merged map[collectives.Safety]choose.Merged
}

// mergeTests gives each region the largest of its unmeasured layouts that its share of some time pays for.
func (s Sweep) mergeTests(served []Result, timed []paced, left time.Duration) (tests []mergeTest) {
	regions := choose.Regions(served, s.Plan.Reach)
	for _, region := range regions {
		test := mergeTest{merged: map[collectives.Safety]choose.Merged{}}
		for _, safety := range collectives.Levels() {
			if merged := region.Merge(safety, s.Vet); s.needsVerifying(merged, served, safety) {
				test.merged[safety] = merged
			}
		}
		layouts := slices.DeleteFunc(region.Unmeasured(), func(l Layout) bool { return !s.Plan.fits(l) })
		if last := region.Results[len(region.Results)-1].Layout; len(layouts) == 0 && s.Plan.fits(last) {
			layouts = []Layout{last}
		}
		for i, layout := range layouts {
			if i == 0 || mergeLaunches*s.Plan.unitOf(layout, timed) <= left/time.Duration(len(regions)) {
				test.layout = layout
			}
		}
		if len(test.merged) > 0 && len(layouts) > 0 {
			tests = append(tests, test)
		}
	}
	return tests
}

// verifyMerges verifies the files for the layouts between and beyond the measured ones, side by side
// on up to some nodes. It records the evidence with the first result, and reports whether time ran out.
func (s Sweep) verifyMerges(ctx context.Context, r *runner, results []Result, timed []paced, nodes int) (short bool, err error) {
	if s.Vet == nil || s.Plan.Recheck {
		return false, nil
	}
	waves := inWaves(s.mergeTests(s.served(results), timed, s.Plan.Budget-r.spent), func(t mergeTest) Layout { return t.layout }, nodes)
	for w, wave := range waves {
		until := r.spent + (s.Plan.Budget-r.spent)/time.Duration(len(waves)-w)
		targets, merges := make([]target, len(wave)), make([][]Merge, len(wave))
		for i, test := range wave {
			targets[i].layout = test.layout
		}
		if err := r.together(ctx, layoutsOf(targets), func(ctx context.Context, i int, lane *runner) (err error) {
			if targets[i], err = pilot(ctx, lane, s.Plan, s.Library, wave[i].layout); err == nil {
				*targets[i].notes = nil // they are about a layout that has no result
				merges[i], err = verifyMerge(ctx, targets[i], s.Vet, wave[i].merged, until)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", wave[i].layout, err)
			}
			return nil
		}); err != nil {
			return false, err
		}
		for i, t := range targets {
			results[0].Merges, results[0].Notes, short = append(results[0].Merges, merges[i]...), append(results[0].Notes, *t.notes...), short || *t.short
		}
	}
	return short, nil
}

// verifyMerge runs each level's merged files beside the default, and then the
// correctness program. Their parts have proven gains, so they only must not lose.
func verifyMerge(ctx context.Context, t target, vet choose.Vet, merged map[collectives.Safety]choose.Merged, until time.Duration) (merges []Merge, err error) {
	base, byDigest := newConfiguration(Choices{}), map[string]*configuration{}
	configurations, d := []*configuration{base}, draft{rules: ruleSets{}}
	for _, safety := range collectives.Levels() {
		if m, name := merged[safety], digest.Of(merged[safety]); byDigest[name] == nil && !m.IsEmpty() {
			a := newConfiguration(m.On(t.layout.Ranks, vet))
			a.blocks, byDigest[name], configurations = m.Blocks, a, append(configurations, a)
			d.settings, d.rules[safety] = m.Settings(), a.choices.Rules
		}
	}
	trials := verifyingTrials(t, d)
	cost, latest := t.costs.launch(trials)*time.Duration(len(configurations)), portion(t.plan.Budget, 1+tuning.OverrunShare)
	for round := range maxMergeRounds {
		if end := t.spent + cost; end > latest || round >= minVerifyRounds && end+checkingCost(t, d) > until {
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
			flaw.text, *t.short = "no time was left to verify them", true
		} else if !found {
			if flaw.text, err = checkCorrectness(ctx, t, d, a, safety); err != nil {
				return nil, err
			}
		}
		if flaw.text != "" {
			t.note("The %s settings for layouts that were not measured did not pass, and are not published: on %s, %s.", safety, t.layout, flaw.text)
			continue
		}
		merges = append(merges, Merge{Safety: safety, Digest: name, Layout: t.layout, Gain: gainOrNothing(a.gain(base, isCollective))})
	}
	return merges, nil
}
