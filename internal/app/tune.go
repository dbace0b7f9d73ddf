package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/compare"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
	"switchpoint/tuner"
)

// sweepShare of the budget goes on the sweep, and the rest on the program itself.
const sweepShare = 0.6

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
	job.App, job.Focus, job.Config.Staging = p.Name, result.Focus, true
	job.Config.Mpirun, job.Config.Ranks, job.Config.PPN = t.Request.Launcher, config.Counts{p.Ranks}, config.Counts{p.PPN}
	job.Config.Budget = config.Duration(time.Duration(sweepShare * float64(t.Budget)).Round(time.Second))
	if len(p.BeyondFast) > 0 {
		job.Riskiest = collectives.Strict
	}
	if result.Tuning, err = job.Run(ctx); err != nil {
		return result, tooSmall(err)
	}
	switch swept := result.Tuning.Results[0]; {
	case swept.Level(collectives.Fast).IsEmpty():
		result.Reason = "nothing beat the default on the program's cells"
	case t.Confirm && !swept.Level(t.Request.Safety).IsEmpty():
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

// tooSmall restates a sweep's error for the whole budget.
func tooSmall(err error) error {
	if small, ok := errors.AsType[tuner.BudgetError](err); ok {
		whole := func(d time.Duration) time.Duration { return time.Duration(float64(d) / sweepShare).Round(time.Second) }
		return tuner.BudgetError{Budget: whole(small.Budget), Enough: whole(small.Enough)}
	}
	return err
}

// confirm compares with what the program would get otherwise. It takes the fewest
// pairs that say anything, even past the budget.
func (t Tuner) confirm(ctx context.Context, id string, left time.Duration) (tuning.Comparison, error) {
	const startUp, slack = 2 * time.Second, 3
	run := startUp + time.Duration(t.Profile.Seconds*float64(time.Second))
	t.Name, t.Baseline, t.Tuned, t.Budget = t.Profile.Name, tuning.Default, id, left
	if general, err := t.Request.Settings(); err == nil && len(general.Variables) > 0 {
		t.Baseline = compare.Current
	}
	t.Request.App, t.Request.Layout = t.Profile.Name, t.Profile.Layout
	return t.Program(ctx, compare.Program{Command: t.Profile.Command, Directory: t.Profile.Directory, Timeout: time.Minute + slack*run, Insist: true})
}
