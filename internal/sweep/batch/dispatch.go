// Package batch runs sweeps as processes of their own, through the scheduler or under a
// library's set-up commands, and collects what they find.
package batch

import (
	"cmp"
	"context"
	"os"

	"switchpoint/internal/mpi"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A Dispatcher starts and follows the jobs of one partition.
type Dispatcher struct {
	sweep.Job
	// Submit sends new jobs through the scheduler.
	Submit bool
	// Unattended sweeps take up an interrupted one, only recheck where little has
	// changed, and leave their batch job running when they are told to stop.
	Unattended bool
}

func (d Dispatcher) spool(library string) spool { return spool(d.Home.Spool(d.Partition(), library)) }

// Sweep sweeps one of the partition's libraries, and publishes the result.
func (d Dispatcher) Sweep(ctx context.Context, library string) (t tuning.Tuning, err error) {
	o := order{Format: spoolFormat, Partition: d.Config.Partition, Home: d.Home, Published: d.Published, Exhaustive: d.Exhaustive, Shortlist: d.Shortlist}
	o.Extend = d.Extend
	if o.Settings, o.Library, err = d.Config.WithLibrary(library); err != nil {
		return t, usage.Mark(err)
	}
	err = d.Exclusively(ctx, func(publisher site.Publisher, submitted store.Sweep) error {
		if submitted.ID != "" {
			if job, err := d.Scheduler().Find(ctx, jobName(submitted.ID)); err != nil || !job.Ended() {
				return cmp.Or(err, sweep.StillQueued(submitted))
			}
			if _, err := d.follow(ctx, publisher, submitted); err != nil {
				d.Log.Warnf("sweep %s: %v", submitted.ID, err)
			}
		}
		sweep := store.NewSweep(d.Partition(), store.Queued)
		sweep.LibraryName = library
		if d.Unattended {
			if sweep, o.Baseline, err = d.economise(ctx, publisher.History, sweep); err != nil {
				return err
			}
		}
		sweep.Job = &store.Job{Slurm: d.Submit, Unattended: d.Unattended, Settings: d.settingsDigest(library)}
		t, err = d.run(ctx, publisher, sweep, o)
		return err
	})
	return t, err
}

// run starts a sweep's job and sees it through. The sweep is recorded first and
// the job is named after it, so a crash at any point leaves no job unaccounted for.
func (d Dispatcher) run(ctx context.Context, publisher site.Publisher, sweep store.Sweep, o order) (tuning.Tuning, error) {
	s := d.spool(sweep.LibraryName)
	o.Sweep, sweep.Status = sweep.ID, store.Queued
	sweep.Job.ID, sweep.Job.State, sweep.Job.Reason = 0, "", ""
	if earlier, _, _ := get[order](s, orderFile); earlier.Sweep != sweep.ID { // what cannot be read is of no use either
		if err := os.RemoveAll(string(s)); err != nil {
			return tuning.Tuning{}, err
		}
	}
	var e Estimate
	var refusal error
	if sweep.Job.Slurm {
		// A user who is there to read of a slip needs no record of it.
		if e, refusal = d.estimate(ctx, o.Settings, []string{sweep.LibraryName}); refusal != nil && !d.Unattended {
			return tuning.Tuning{}, refusal
		} else if refusal == nil {
			o.Settings.Budget, e.request.Name = config.Duration(e.budget), jobName(sweep.ID)
			if o.Demand.Format == 0 {
				o.Demand = d.Keep(ctx, d.Learner().LearnScheduled(ctx, e.partition))
			}
		}
	}
	// An earlier job's outcome must be gone before the sweep counts as queued.
	if err := s.fill(o); err != nil {
		return tuning.Tuning{}, err
	}
	if err := publisher.History.Begin(ctx, sweep, mpi.Description{}, nil, []byte("{}")); err != nil {
		return tuning.Tuning{}, err
	}
	if !sweep.Job.Slurm {
		return d.runHere(ctx, publisher, sweep, o)
	}
	for _, note := range append(e.Notes, o.Demand.Notes(o.Settings, 0)...) {
		d.Log.Warn(note)
	}
	if refusal == nil {
		refusal = d.Insist(ctx, func() error { return d.Scheduler().Submit(context.WithoutCancel(ctx), e.request, s.path(scriptFile)) })
		// A busy controller can time out and take the job all the same.
		if job, _ := d.Scheduler().Find(ctx, e.request.Name); refusal == nil || !job.Ended() {
			return d.follow(ctx, publisher, sweep)
		}
	}
	return d.collect(ctx, publisher, sweep, refusal)
}
