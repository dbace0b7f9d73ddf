package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/compare"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
	"switchpoint/tuner"
)

const (
	// The program itself is run if its fewest pairs take no more than confirmShare of the budget.
	confirmShare = 0.6
	// startUp is what a run is taken to need beyond its profiled time.
	startUp = 700 * time.Millisecond
)

// A Tuner tunes for one profile.
type Tuner struct {
	// The job's Published is where applications' tunings go. The request has the site's.
	compare.Job
	Profile profile.Profile
	// Confirm compares on the program before the tuning is served.
	Confirm bool
}

// A Tuned is what tuning for an application came to.
type Tuned struct {
	Name    string `json:"name"`
	Profile string `json:"profile"`
	// BeyondFast is the profile's.
	BeyondFast []string           `json:"beyond_fast"`
	Focus      []tuner.Focus      `json:"focus"`
	Tuning     tuning.Tuning      `json:"tuning"`
	Comparison *tuning.Comparison `json:"comparison"`
	// Served says that env --app gives it, and Reason why not.
	Served  bool    `json:"served"`
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`
	// Safety is the level that was asked for, or else the safest that has any settings.
	Safety collectives.Safety `json:"safety"`
	// Notes say what the budget did not allow.
	Notes []string `json:"notes,omitempty"`
}

// Tune sweeps the profile's cells. The result stays staged until the program has shown no loss by it.
func (t Tuner) Tune(ctx context.Context) (result Tuned, err error) {
	began, p := time.Now(), t.Profile
	defer func() { result.Seconds = time.Since(began).Seconds() }()
	result = Tuned{Name: p.Name, Profile: p.ID, BeyondFast: p.BeyondFast, Focus: focusOf(p)}
	if p.Ranks < 2 || len(result.Focus) == 0 {
		return result, fmt.Errorf("the newest profile of %s has no communication to tune: profile a run on more ranks", p.Name)
	} else if t.Request.Safety == collectives.Fast && len(p.BeyondFast) > 0 && t.Confirm {
		return result, usage.Mark(fmt.Errorf("%s has %s, so it cannot be run at fast: leave out --safety", p.Name, p.BeyondFast[0]))
	}
	job := t.Job.Job
	job.App, job.Focus, job.Replay, job.Config.Staging = p.Name, result.Focus, replayOf(p), true
	job.Config.Mpirun, job.Config.Ranks, job.Config.PPN = t.Request.Launcher, config.Counts{p.Ranks}, config.Counts{p.PPN}
	confirming := (2 * stats.FewestPairs * t.runTime()).Round(time.Second)
	if enough := time.Duration(float64(confirming) / confirmShare).Round(time.Second); t.Confirm && enough > t.Budget {
		result.Notes = append(result.Notes, fmt.Sprintf("The program itself was not run, since %d pairs of runs take about %s. --budget %s would run it, and so does 'switchpoint compare --app'.",
			stats.FewestPairs, confirming, enough))
		t.Confirm = false
	}
	if !t.Confirm {
		confirming = 0
	}
	job.Config.Budget = config.Duration(t.Budget - confirming)
	if len(p.BeyondFast) > 0 {
		job.Riskiest = collectives.Strict
	}
	if result.Tuning, err = job.Run(ctx); err != nil {
		if small, ok := errors.AsType[tuner.BudgetError](err); ok {
			err = tuner.BudgetError{Budget: t.Budget, Enough: small.Enough + confirming}
		}
		return result, err
	}
	if advised := time.Duration(result.Tuning.AdvisedSeconds) * time.Second; advised > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("A step needed more time than its share of the budget: tune again with --budget %s.", advised+confirming))
	}
	swept := result.Tuning.Results[0]
	result.Safety = safestTuned(swept, t.Request.Safety)
	switch {
	case swept.Standing == tuning.Inconclusive:
		result.Reason = "the time ran out before anything was proven"
	case swept.Level(collectives.Fast).IsEmpty():
		result.Reason = "nothing beat the default on the program's cells"
	case t.Confirm && swept.Level(t.Request.Safety).IsEmpty():
		result.Notes = append(result.Notes, fmt.Sprintf("The program itself was not run, since only %s has settings. To run it under them, use 'switchpoint compare' with --app and --safety %[1]s.", result.Safety))
	case t.Confirm:
		c, err := t.confirm(ctx, result.Tuning.ID, t.Budget-time.Since(began))
		if err != nil {
			return result, err
		}
		if result.Comparison = &c; c.Outcome == tuning.Slower || c.Outcome == tuning.Failed {
			result.Reason = "the program's own comparison came out " + c.Outcome.Words()
		}
	}
	if result.Reason != "" {
		return result, nil
	}
	err = job.Exclusively(ctx, func(publisher site.Publisher, _ store.Sweep) error {
		_, err := publisher.Promote(ctx, result.Tuning.Partition, result.Tuning.Library)
		return err
	})
	result.Served, result.Tuning.Held = err == nil, ""
	return result, err
}

// safestTuned returns the safest level, from some level on, that has any settings.
func safestTuned(result tuning.Result, asked collectives.Safety) collectives.Safety {
	for _, safety := range collectives.Levels() {
		if safety.Allows(asked) && !result.Level(safety).IsEmpty() {
			return safety
		}
	}
	return asked
}

func (t Tuner) runTime() time.Duration {
	return startUp + time.Duration(t.Profile.Seconds*float64(time.Second))
}

// confirm compares with what the program would get otherwise. It takes the fewest
// pairs that say anything, even if the sweep has overrun its time.
func (t Tuner) confirm(ctx context.Context, id string, left time.Duration) (tuning.Comparison, error) {
	const slack = 3
	t.Name, t.Baseline, t.Tuned, t.Budget = t.Profile.Name, tuning.Default, id, left
	if general, err := t.Request.Settings(); err == nil && len(general.Variables) > 0 {
		t.Baseline = compare.Current
	}
	t.Request.App, t.Request.Layout = t.Profile.Name, t.Profile.Layout
	return t.Program(ctx, compare.Program{Command: t.Profile.Command, Directory: t.Profile.Directory, Timeout: time.Minute + slack*t.runTime(), Insist: true})
}
