package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// Work is the job's side: it carries out the order in a spool. Stopped at any
// moment, it leaves no outcome and all its finished launches.
func Work(ctx context.Context, folder string, env []string, log logrus.FieldLogger) error {
	s := spool(folder)
	o, found, err := get[order](s, orderFile)
	if !found {
		return errors.Join(fmt.Errorf("%s holds no order: this command is for the jobs that 'switchpoint sweep' starts", folder), err)
	}
	job := sweep.Job{
		Config: config.Config{Partition: o.Partition, Settings: o.Settings}, Home: o.Home, Published: o.Published, Env: env, Log: log,
		Exhaustive: o.Exhaustive, Shortlist: o.Shortlist, Extend: o.Extend,
		Progress: func(step sweep.Step) { _ = jsonfile.Write(s.path(stepFile), step) }, // no reason to stop a sweep
	}
	var result outcome
	if o.Rehearsal {
		result.Rehearsal, err = s.rehearse(ctx, job, o)
	} else {
		result.Tuning, err = s.measure(ctx, job, o)
	}
	if ctx.Err() != nil {
		return sweep.ErrInterrupted
	} else if err != nil {
		result.Error, result.BadInput = err.Error(), usage.Is(err)
	}
	return errors.Join(err, jsonfile.Write(s.path(outcomeFile), result))
}

func (s spool) measure(ctx context.Context, job sweep.Job, o order) (tuning.Tuning, error) {
	began := time.Now()
	p, err := job.Prepare(ctx, s.path("scratch"))
	if err != nil {
		return tuning.Tuning{}, err
	}
	current, err := served(o, job.Partition(), p.Machine.Library.Describe().ID)
	if err != nil {
		return tuning.Tuning{}, err
	}
	if o.Demand.Format == 0 {
		o.Demand = job.Keep(ctx, job.Learn(ctx, &p))
	}
	job.Aim(&p, o.Demand)
	found := findings{Setup: p.Setup, Library: p.Machine.Library.Describe(), Nodes: p.Nodes}
	if library, ok := p.Machine.Library.(chooser.Library); ok {
		found.Chooser = library.Binaries
	}
	forecast, err := tuner.Sweep{Plan: p.Plan, Current: current.Results}.Forecast(ctx)
	if err != nil {
		return tuning.Tuning{}, err
	}
	// A night only rechecks once no further job can be served.
	isComplete := !p.Plan.Flexible || forecast.After == forecast.Before
	if layouts := recheckable(p, current.Results); found.baseline() == o.Baseline && len(layouts) > 0 && isComplete {
		plan := &found.Setup.Plan
		plan.Recheck, plan.Flexible, plan.Layouts = true, false, layouts
	}
	recorded, err := s.takeUp(&found)
	if err != nil {
		return tuning.Tuning{}, err
	}
	p.Setup = found.Setup
	count := len(recorded)
	keep := func(launch store.Launch) error {
		count++
		return jsonfile.Write(s.path(launchName(count-1)), launch)
	}
	return job.Measure(ctx, o.Sweep, p, current, sweep.NewJournal(p.Machine, recorded, keep, began.Add(p.Machine.Lost)))
}

// served returns the results that jobs get for a library now.
func served(o order, partition, library string) (sweep.Current, error) {
	if _, err := os.Stat(string(o.Published)); err != nil {
		return sweep.Current{}, fmt.Errorf("the compute nodes cannot see the published directory (%w): put publish_dir on a shared file system", err)
	}
	return sweep.Served(o.Published, partition, library)
}

// recheckable returns the layouts with a current result that the hosts can hold.
func recheckable(p sweep.Prepared, current []tuning.Result) []tuning.Layout {
	fullest := slices.MaxFunc(p.Plan.Layouts, func(a, b tuning.Layout) int { return a.PPN - b.PPN })
	var layouts []tuning.Layout
	for _, result := range current {
		if result.Nodes() <= len(p.Machine.Hosts) && result.PPN <= fullest.PPN {
			layouts = append(layouts, result.Layout)
		}
	}
	return layouts
}

// takeUp records the findings, and returns an earlier job's launches if they were
// made under like ones. The plan is then made to ask for them again.
func (s spool) takeUp(now *findings) (recorded []store.Launch, err error) {
	before, resumed, err := get[findings](s, findingsFile)
	switch {
	case err != nil:
	case resumed && before.baseline() == now.baseline() && slices.Equal(before.Setup.Inherited, now.Setup.Inherited):
		now.Setup.Plan.Seed, now.Setup.Plan.NodeMemory = before.Setup.Plan.Seed, before.Setup.Plan.NodeMemory
		now.Setup.Plan.Demand = before.Setup.Plan.Demand
		err = s.launches(func(launch store.Launch) error { recorded = append(recorded, launch); return nil })
	default:
		err = os.RemoveAll(s.path(launchFolder))
	}
	if err != nil {
		return nil, err
	}
	return recorded, jsonfile.Write(s.path(findingsFile), now)
}
