// Package sweep runs the tuner on real hosts.
package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/health"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// A Job is a sweep to be run.
type Job struct {
	Config    config.Config
	Home      site.Home
	Published publish.Dir
	Env       []string
	Log       logrus.FieldLogger
	// Exhaustive and Shortlist are as in tuner.Plan.
	Exhaustive bool
	Shortlist  collectives.Rules
	// App names the program that the sweep is for, if any. Focus, Replay and Riskiest are then as in tuner.Plan.
	App      string
	Focus    []tuner.Focus
	Replay   bench.Replay
	Riskiest collectives.Safety
	// Extend is as in tuner.Plan.
	Extend bool
	// Progress is told of each launch.
	Progress func(Step)
}

// A Step is how far a sweep has come.
type Step struct {
	Layout        tuning.Layout
	Phase         tuner.Phase
	Spent, Budget time.Duration
}

// ErrInterrupted ends a sweep that was told to stop.
var ErrInterrupted = errors.New("interrupted: 'switchpoint sweep --resume' goes on from here")

// Scheduler returns that of the job's environment.
func (j Job) Scheduler() cluster.Scheduler { return schedulers.For(j.Env) }

// Partition returns the name that the job's tunings are kept under.
func (j Job) Partition() string {
	if j.isPerCall() {
		return tuning.ForCalls(string(j.Config.Partition))
	}
	return tuning.ForApp(string(j.Config.Partition), j.App)
}

// isPerCall is false for a program's own tuning, which is always files.
func (j Job) isPerCall() bool { return j.Config.PerCall && j.App == "" }

// Run runs a new sweep in this process.
func (j Job) Run(ctx context.Context) (tuning.Tuning, error) {
	return j.here(ctx, func(history *store.Store, scratch string) (string, Prepared, error) {
		p, err := j.Prepare(ctx, scratch)
		if err != nil {
			return "", p, err
		}
		if j.App == "" {
			j.Aim(&p, j.Keep(ctx, j.Learn(ctx, &p)))
		}
		sweep := store.NewSweep(j.Partition(), store.Running)
		setup, err := json.Marshal(p.Setup)
		if err != nil {
			return "", p, err
		}
		return sweep.ID, p, history.Begin(ctx, sweep, p.Machine.Library.Describe(), p.Nodes, setup)
	})
}

// here runs, stores and publishes the sweep that start names.
func (j Job) here(ctx context.Context, start func(*store.Store, string) (string, Prepared, error)) (t tuning.Tuning, err error) {
	began := time.Now()
	err = j.Exclusively(ctx, func(publisher site.Publisher, submitted store.Sweep) error {
		if submitted.ID != "" {
			return StillQueued(submitted)
		}
		if strays, _ := Strays(); len(strays) > 0 {
			j.Log.Warnf("other benchmark processes (%s) are running on this machine, and will disturb times taken here", strings.Join(strays, " "))
		}
		scratch := j.Home.Scratch(j.Partition())
		defer os.RemoveAll(scratch)
		id, p, err := start(publisher.History, scratch)
		if err != nil {
			return err
		}
		if t, err = j.measureInto(ctx, publisher, id, p, began); err == nil {
			return nil
		}
		status := store.Failed
		if ctx.Err() != nil {
			status, err = store.Interrupted, ErrInterrupted
		}
		// On a full disk this fails too, and the sweep then reads as interrupted.
		_ = publisher.History.SetStatus(context.WithoutCancel(ctx), id, status, err.Error())
		return err
	})
	return t, err
}

func (j Job) measureInto(ctx context.Context, publisher site.Publisher, id string, p Prepared, began time.Time) (tuning.Tuning, error) {
	publication, results, err := publisher.Current(ctx, j.Partition(), p.Machine.Library.Describe().ID)
	if err != nil {
		return tuning.Tuning{}, err
	}
	current := Current{results, publication.Digests()}
	if j.App != "" {
		current = Current{} // it was for another profile
	}
	recorded, err := publisher.History.Launches(ctx, id)
	if err != nil {
		return tuning.Tuning{}, err
	}
	keep := func(launch store.Launch) error { return publisher.History.AddLaunch(ctx, id, launch) }
	t, err := j.Measure(ctx, id, p, current, NewJournal(p.Machine, recorded, keep, began.Add(p.Machine.Lost)))
	if err != nil {
		return t, err
	}
	return publisher.Commit(context.WithoutCancel(ctx), t, chooser.In(string(j.Published), p.Machine.Library), "", j.Config.Staging)
}

// StillQueued returns the error for a second sweep beside a submitted one.
func StillQueued(sweep store.Sweep) error {
	return fmt.Errorf("sweep %s of this partition was submitted and has not been collected: 'switchpoint sweep --resume' follows it", sweep.ID)
}

// Exclusively holds the partition's lock during some work, having mended what a
// killed sweep may have left. It passes on any sweep that the scheduler may still have.
func (j Job) Exclusively(ctx context.Context, work func(publisher site.Publisher, submitted store.Sweep) error) (err error) {
	defer func() { err = site.WithRemedy(err) }()
	history, err := j.Home.Open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	lock, err := j.Home.LockPartition(ctx, j.Partition())
	if err != nil {
		return err
	}
	defer lock.Close()
	active, err := history.Newest(ctx, store.Filter{Partition: j.Partition(), Active: true})
	if active.Active() && !active.InSlurm() {
		active, err = store.Sweep{}, history.SetStatus(ctx, active.ID, store.Interrupted, "")
	}
	if err != nil {
		return err
	}
	// Finding out now that nothing can be published saves the whole budget.
	if err := publish.MakeReadableFolder(string(j.Published)); err != nil || unix.Access(string(j.Published), unix.W_OK) != nil {
		return fmt.Errorf("cannot write to %s: %w: set publish_dir to a folder of yours", j.Published, cmp.Or(err, fs.ErrPermission))
	}
	publisher := site.Publisher{History: history, Home: j.Home, Published: j.Published}
	if _, err := publisher.Republish(ctx, store.Filter{Partition: j.Partition()}, false); err != nil {
		return err
	}
	return work(publisher, active)
}

// Current is what jobs get for a library: the measured layouts' results, and the names of the merged choices.
type Current struct {
	Results []tuning.Result
	Merged  []string
}

// Served reads what is current from the published directory.
func Served(published publish.Dir, partition, library string) (Current, error) {
	for index, err := range published.Indexes(partition) {
		if err != nil {
			return Current{}, err
		} else if index.Library.ID == library {
			results, err := publish.Current(published, index)
			return Current{results, index.Digests()}, err
		}
	}
	return Current{}, nil
}

// Measure runs the tuner against what is current.
func (j Job) Measure(ctx context.Context, id string, p Prepared, current Current, machine tuner.Machine) (t tuning.Tuning, err error) {
	t = tuning.Tuning{Format: tuning.Format, ID: id, Partition: j.Partition(), Library: p.Machine.Library.Describe().ID, Inherited: p.Inherited}
	j.Log.Infof("sweep %s: %s on %s, for up to %s", id, t.Library, t.Partition, p.Plan.Budget)
	t.Cost = tuning.Cost{Nodes: len(p.Nodes), Processor: p.Nodes[0].Processor, NodeMemory: p.Plan.NodeMemory}
	summary, err := tuner.Sweep{
		Plan: p.Plan, Library: p.Machine.tunable(), Vet: p.Machine.Library.Vet, Current: current.Results, Verified: current.Merged, Machine: machine,
		Progress: func(r tuner.Request, spent time.Duration) {
			t.Cost.Launches++
			j.Progress(Step{r.Layout, r.Phase, spent, p.Plan.Budget})
		},
	}.Summarise(ctx)
	if err != nil {
		return t, p.Machine.nameBroken(ctx, err)
	}
	t.Results, t.Reach, t.Cost.Seconds, t.AdvisedSeconds = summary.Results, p.Plan.Reach, summary.Spent.Seconds(), summary.Advised.Seconds()
	for i, result := range t.Results {
		t.Results[i].OverTCP = result.Nodes() > 1 && health.IsTCP(p.Machine.fabric())
	}
	j.note(&p.Notes, append(p.Machine.closingNotes(ctx), untestedNotes(p.Plan.Knobs, t.Results)...)...)
	t.Results[0].Notes = append(t.Results[0].Notes, p.Notes...)
	t.Created = time.Now().UTC().Truncate(time.Second)
	return t, nil
}
