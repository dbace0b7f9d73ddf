package daemon

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/robfig/cron/v3"
	"github.com/sirupsen/logrus"

	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// dispatcher returns a partition's dispatcher. Without a hostfile, any partition
// but this machine is the scheduler's.
func (d *Daemon) dispatcher(partition config.Name) batch.Dispatcher {
	job := d.setup.Load().Job
	job.Config, job.Log, job.Progress = job.Config.For(partition), d.log.WithField("partition", partition), func(sweep.Step) {}
	job.Config.PerCall = false // the files come first
	return batch.Dispatcher{Job: job, Submit: job.Config.Hostfile == "" && partition != config.Local, Unattended: true}
}

// begin does some work in the background, unless the partition is busy.
func (d *Daemon) begin(ctx context.Context, partition config.Name, work func(batch.Dispatcher)) bool {
	if _, isBusy := d.busy.LoadOrStore(partition, true); isBusy {
		return false
	}
	d.rounds.Go(func() {
		defer d.busy.Delete(partition)
		work(d.dispatcher(partition))
		if _, err := d.publisher().Prune(ctx, d.setup.Load().Config); err != nil && ctx.Err() == nil {
			d.log.Errorf("cannot prune: %v", err)
		}
		debug.FreeOSMemory() // the next sweep is a day away
	})
	return true
}

// round begins to sweep some libraries in turn, unless the partition is busy.
func (d *Daemon) round(ctx context.Context, partition config.Name, libraries []string, why string) bool {
	return d.begin(ctx, partition, func(dispatcher batch.Dispatcher) {
		sweepEach := func() {
			for _, library := range libraries {
				if ctx.Err() == nil {
					log := dispatcher.Log.WithField("library", library)
					log.WithField("per_call", dispatcher.Config.PerCall).Infof("sweeping, as %s", why)
					t, err := dispatcher.Sweep(ctx, library)
					d.conclude(log, t, err)
				}
			}
		}
		sweepEach()
		if dispatcher.Config.PerCall = d.setup.Load().Config.For(partition).PerCall; dispatcher.Config.PerCall {
			sweepEach()
		}
	})
}

func (d *Daemon) conclude(log logrus.FieldLogger, t tuning.Tuning, err error) {
	switch {
	case errors.Is(err, batch.ErrLeftRunning), errors.Is(err, site.ErrBusy):
		log.Info(err)
	case err != nil:
		d.failed.Store(true)
		log.Error(err)
	}
	for _, result := range t.Results {
		log.WithFields(logrus.Fields{"sweep": t.ID, "layout": result.Layout.String(), "standing": result.Standing, "held": t.Held}).Info("finished")
	}
}

// pickUp follows the jobs that nobody follows any more.
func (d *Daemon) pickUp(ctx context.Context) {
	active, err := d.history.Sweeps(ctx, store.Filter{Active: true})
	if err != nil && ctx.Err() == nil {
		d.log.Error(err)
	}
	for _, sweep := range active {
		if sweep.Job == nil {
			continue
		}
		d.begin(ctx, config.Name(tuning.NodesOf(sweep.Partition)), func(dispatcher batch.Dispatcher) {
			dispatcher.Config.PerCall = tuning.IsForCalls(sweep.Partition)
			t, err := dispatcher.Resume(ctx, sweep.ID, func(string) bool { return false })
			// Somebody who holds the lock is following it.
			if !errors.Is(err, site.ErrBusy) {
				d.conclude(dispatcher.Log, t, err)
			}
		})
	}
}

func (d *Daemon) scheduled() map[config.Name]config.Settings {
	partitions := map[config.Name]config.Settings{}
	for name, settings := range d.setup.Load().Config.Partitions {
		if settings.Schedule != config.Never {
			partitions[name] = settings
		}
	}
	return partitions
}

func (d *Daemon) schedule(ctx context.Context) *cron.Cron {
	schedules := cron.New()
	for name, settings := range d.scheduled() {
		if _, err := schedules.AddFunc(string(settings.Schedule), func() {
			if !d.round(ctx, name, settings.LibraryNames(), "it is scheduled") {
				d.metrics.skipped.WithLabelValues(string(name)).Inc()
				d.log.WithField("partition", name).Warn("skipping this sweep, as the last is still queued or running")
			}
		}); err != nil {
			d.log.Error(err)
		}
	}
	schedules.Start()
	return schedules
}

func (d *Daemon) sweepWhatIsDue(ctx context.Context) {
	d.pickUp(ctx)
	for name, settings := range d.scheduled() {
		var due []string
		var why string
		for _, library := range settings.LibraryNames() {
			if reason, err := d.dispatcher(name).Due(ctx, d.history, library); err != nil && ctx.Err() == nil {
				d.log.Error(err)
			} else if reason != "" {
				due, why = append(due, library), reason
			}
		}
		if len(due) > 0 {
			d.round(ctx, name, due, why)
		}
	}
}

// sweepAll is one night. A partition whose last job is still with the scheduler has no other.
func (d *Daemon) sweepAll(ctx context.Context) error {
	if len(d.scheduled()) == 0 {
		return errors.New("the configuration schedules no partition: add a table such as [partitions.batch]")
	}
	d.pickUp(ctx)
	for name, settings := range d.scheduled() {
		d.round(ctx, name, settings.LibraryNames(), "it is scheduled")
	}
	if d.rounds.Wait(); d.failed.Load() {
		return errors.New("some sweeps did not finish: see 'switchpoint history'")
	}
	return nil
}
