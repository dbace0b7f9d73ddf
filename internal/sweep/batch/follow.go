package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// The scheduler is asked ever less often, so that a long wait is no load on it.
const shortestPause, longestPause = 500 * time.Millisecond, 30 * time.Second

// ErrLeftRunning says that a job is no longer followed, and goes on.
var ErrLeftRunning = errors.New("the job goes on, to be picked up at the next start")

var errNotCancelled = errors.New("its job could not be cancelled")

// stopped is the end of a job that was not its own doing.
type stopped struct {
	job cluster.Job
	// unseen says that it had ended before anybody looked.
	unseen bool
}

func (s stopped) Error() string { return fmt.Sprintf("%s; %v", s.job, sweep.ErrInterrupted) }
func (stopped) Unwrap() error   { return sweep.ErrInterrupted }

// follow waits for a sweep's batch job to end, and collects it.
func (d Dispatcher) follow(ctx context.Context, publisher site.Publisher, record store.Sweep) (tuning.Tuning, error) {
	var last cluster.Job
	ending := d.await(ctx, jobName(record.ID), d.spool(record.LibraryName), func(job cluster.Job) {
		if job != last {
			d.record(context.WithoutCancel(ctx), publisher, record, job)
		}
		last = job
		d.report(record)
	})
	if errors.Is(ending, ErrLeftRunning) || errors.Is(ending, errNotCancelled) {
		return tuning.Tuning{}, ending
	}
	return d.collect(ctx, publisher, record, ending)
}

// await waits until a job has ended, or must be cancelled, and tells of each look at it.
// It returns why the job may have left no outcome in its spool.
func (d Dispatcher) await(ctx context.Context, name string, s spool, tell func(cluster.Job)) error {
	start, unblocked, unseen := time.Now(), time.Now(), true
	for {
		job, err := d.Scheduler().Find(ctx, name)
		if err == nil && job.Stage != cluster.Blocked {
			unblocked = time.Now()
		}
		switch patience := time.Duration(d.Config.BlockedTimeout); {
		case ctx.Err() != nil && d.Unattended:
			return ErrLeftRunning
		case ctx.Err() != nil:
			return d.cancel(ctx, name, tell, sweep.ErrInterrupted)
		case err != nil:
			d.Log.Warnf("cannot ask %s about the job, and will try again: %v", d.Scheduler().Name(), err)
		case job.Stage == cluster.Hopeless:
			return d.cancel(ctx, name, tell, fmt.Errorf("%s and can never start: change the partition's nodes, budget, account or qos", job))
		case time.Since(unblocked) > patience:
			return d.cancel(ctx, name, tell, fmt.Errorf("%s, as it has been for %s: see to that, or raise blocked_timeout", job, patience))
		default:
			if tell(job); job.Ended() {
				return s.ending(ctx, job, unseen)
			}
			unseen = false
		}
		sleep(ctx, min(max(time.Since(start)/20, shortestPause), longestPause))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// record notes a job's state. Failing to is no reason to abandon the job.
func (d Dispatcher) record(ctx context.Context, publisher site.Publisher, record store.Sweep, job cluster.Job) {
	d.Log.Infof("sweep %s: %s", record.ID, job)
	if job.ID == 0 {
		return
	}
	record.Job.ID, record.Job.State, record.Job.Reason = job.ID, job.State, job.Reason
	status := store.Running
	if job.Stage == cluster.Waiting || job.Stage == cluster.Blocked {
		status = store.Queued
	}
	if err := errors.Join(publisher.History.SetJob(ctx, record.ID, *record.Job), publisher.History.SetStatus(ctx, record.ID, status, "")); err != nil {
		d.Log.Warn(err)
	}
}

func (d Dispatcher) report(record store.Sweep) {
	if step, found, _ := get[sweep.Step](d.spool(record.LibraryName), stepFile); found {
		d.Progress(step)
	}
}

// ending says why a job that has ended may have left no outcome.
func (s spool) ending(ctx context.Context, job cluster.Job, unseen bool) error {
	// NFS may take this long to show a file that another host wrote.
	const attributeCache = time.Minute
	for end := time.Now().Add(attributeCache); job.Stage == cluster.Succeeded && time.Now().Before(end) && ctx.Err() == nil; sleep(ctx, time.Second) {
		if _, err := os.Stat(s.path(outcomeFile)); err == nil {
			break
		}
	}
	if job.Stage != cluster.Stopped || job.ID == 0 && s.hasEnded() {
		return s.silence(job.String())
	}
	return stopped{job, unseen}
}

// silence explains a job that ended by itself without an outcome.
func (s spool) silence(ending string) error {
	log, err := os.ReadFile(s.path(logFile))
	if err != nil {
		return fmt.Errorf("%s, and wrote nothing: the nodes must see the home under the same path, and be able to write to %s", ending, s)
	}
	return fmt.Errorf("%s, with no result: check the library's setup and modules. Its log is %s%s", ending, s.path(logFile), proc.Quote(string(log)))
}

// cancel ends a job, and returns its cause once the job has let go of the spool.
func (d Dispatcher) cancel(ctx context.Context, name string, tell func(cluster.Job), cause error) error {
	const patience = 2 * time.Minute
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer stop()
	for err := d.Scheduler().Cancel(ctx, name); ; sleep(ctx, shortestPause) {
		var job cluster.Job
		if err == nil {
			job, err = d.Scheduler().Find(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("%w; %w: %w", cause, errNotCancelled, err)
		} else if job.Ended() {
			tell(job)
			return cause
		}
	}
}

// runHere runs a sweep's script as a child of this process, and collects it.
func (d Dispatcher) runHere(ctx context.Context, publisher site.Publisher, record store.Sweep, o order) (tuning.Tuning, error) {
	if err := publisher.History.SetStatus(ctx, record.ID, store.Running, ""); err != nil {
		return tuning.Tuning{}, err
	}
	s := d.spool(record.LibraryName)
	running, stop := context.WithTimeout(ctx, 2*limitFor(o.Settings, time.Duration(o.Settings.Budget)))
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- proc.Run(proc.Command(running, d.Env, "bash", s.path(scriptFile))) }()
	for {
		select {
		case <-time.After(shortestPause):
			d.report(record)
		case err := <-ended:
			if running.Err() != nil {
				return d.collect(ctx, publisher, record, sweep.ErrInterrupted)
			}
			return d.collect(ctx, publisher, record, s.silence(fmt.Sprint("the job ended (", err, ")")))
		}
	}
}
