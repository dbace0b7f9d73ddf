// Package sweeps runs the tuner on real hosts, and stores and publishes what it
// finds.
package sweeps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"switchpoint/collectives"
	"switchpoint/internal/apply"
	"switchpoint/internal/config"
	"switchpoint/internal/launch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/publish"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
	"switchpoint/store"
	"switchpoint/tuner"
)

// A Job is a sweep to be run.
type Job struct {
	Config    config.Config
	Home      Home
	Published publish.Dir
	Env       []string
	Log       logrus.FieldLogger
	// Exhaustive and Shortlist are as in tuner.Plan.
	Exhaustive bool
	Shortlist  collectives.Rules
	// Progress is told of each launch, the time spent before it, and the budget.
	Progress func(request tuner.Request, spent, budget time.Duration)
}

// A Setup is what a sweep was started with. It is stored, for resuming.
type Setup struct {
	Plan      tuner.Plan        `json:"plan"`
	Hosts     []launch.Host     `json:"hosts"`
	Mpirun    string            `json:"mpirun"`
	Mpicc     string            `json:"mpicc"`
	Inherited []tuning.Variable `json:"inherited"`
}

// A Prepared sweep has found its library and hosts, and measured nothing.
type Prepared struct {
	Setup
	Site  *Site
	Nodes []store.Node
}

func (j Job) partition() string { return string(j.Config.Partition) }

// site discovers a library and surveys hosts.
func (j Job) site(ctx context.Context, setup Setup, scratch string) (Prepared, error) {
	site := &Site{Hosts: setup.Hosts, Env: apply.Clean(j.Env), Scratch: scratch, StartLimit: time.Duration(j.Config.LaunchTimeout)}
	if err := site.Discover(ctx, j.Home, setup.Mpirun, setup.Mpicc); err != nil {
		return Prepared{}, err
	}
	nodes, err := site.Survey(ctx)
	return Prepared{setup, site, nodes}, err
}

// prepare plans a new sweep.
func (j Job) prepare(ctx context.Context, scratch string) (Prepared, error) {
	c := j.Config
	if slices.Contains(c.Ranks, 1) {
		return Prepared{}, usage.Mark(errors.New("one rank has nobody to talk to: give --ranks of 2 or more"))
	}
	hosts, err := j.hosts()
	if err != nil {
		return Prepared{}, err
	}
	p, err := j.site(ctx, Setup{Hosts: hosts, Mpirun: c.Mpirun, Mpicc: c.Mpicc}, scratch)
	if err != nil {
		return Prepared{}, err
	}
	layouts, err := p.Site.shape().Layouts(c.Ranks, c.PPN)
	if err != nil {
		return Prepared{}, usage.Mark(err)
	}
	p.Mpirun = p.Site.Library.Describe().Launcher
	p.Inherited = p.Site.Library.UserSettings(p.Site.Env, nil)
	p.Plan = tuner.Plan{
		Layouts: layouts, Flexible: len(c.Ranks) == 0 && len(c.PPN) <= 1,
		Scope:  tuning.Scope{Collectives: c.Collectives, MinBytes: c.Sizes.Min, MaxBytes: c.Sizes.Max},
		Budget: time.Duration(c.Budget), NodeMemory: p.Nodes[0].MemoryBytes,
		MaxLoss: float64(c.MaxLoss), MaxEager: int(c.MaxEager), AllowLowerEager: c.AllowLowerEager, AssumeFarCores: c.AssumeFarCores,
		Exhaustive: j.Exhaustive, Shortlist: j.Shortlist, Seed: rand.Uint64(),
	}
	for _, node := range p.Nodes {
		p.Plan.NodeMemory = min(p.Plan.NodeMemory, node.MemoryBytes)
		if first := p.Nodes[0]; node.Processor != first.Processor || node.Cores != first.Cores {
			j.Log.Warnf("%s differs from %s in processor or cores; a partition should hold like nodes", node.Host, first.Host)
		}
	}
	return p, nil
}

func (j Job) hosts() ([]launch.Host, error) {
	if j.Config.Hostfile == "" {
		return launch.Local(), nil
	}
	hosts, err := launch.ReadHostfile(string(j.Config.Hostfile))
	return hosts, usage.Mark(err)
}

// DryRun plans a sweep. It starts one rank on each host, and stores nothing.
func (j Job) DryRun(ctx context.Context) (Prepared, error) {
	if err := j.Home.create(); err != nil {
		return Prepared{}, err
	}
	scratch, err := os.MkdirTemp(j.Home.work(), "look-")
	if err != nil {
		return Prepared{}, withRemedy(err)
	}
	defer os.RemoveAll(scratch)
	p, err := j.prepare(ctx, scratch)
	return p, withRemedy(err)
}

// Run runs a new sweep.
func (j Job) Run(ctx context.Context) (tuning.Tuning, error) {
	return j.exclusively(ctx, func(history *store.Store, scratch string) (string, Prepared, error) {
		p, err := j.prepare(ctx, scratch)
		if err != nil {
			return "", p, err
		}
		sweep := store.NewSweep(j.partition(), store.Running)
		setup, err := json.Marshal(p.Setup)
		if err != nil {
			return "", p, err
		}
		return sweep.ID, p, history.Begin(ctx, sweep, p.Site.Library.Describe(), p.Nodes, setup)
	})
}

// exclusively holds the partition's lock while start names a sweep and it is run.
func (j Job) exclusively(ctx context.Context, start func(*store.Store, string) (string, Prepared, error)) (t tuning.Tuning, err error) {
	began := time.Now()
	defer func() { err = withRemedy(err) }()
	history, err := j.Home.Open(ctx)
	if err != nil {
		return t, err
	}
	defer history.Close()
	lock, err := j.Home.lock(ctx, j.partition())
	if err != nil {
		return t, err
	}
	defer lock.Close()
	scratch := j.Home.scratch(j.partition())
	defer os.RemoveAll(scratch)
	if err := j.recover(ctx, history); err != nil {
		return t, err
	}
	id, p, err := start(history, scratch)
	if err != nil {
		return t, err
	}
	if t, err = j.measure(ctx, history, id, p, began); err == nil {
		return t, nil
	}
	status := store.Failed
	if ctx.Err() != nil {
		status, err = store.Interrupted, errors.New("interrupted: 'switchpoint sweep --resume' goes on from here")
	}
	// On a full disk this fails too, and the sweep then reads as interrupted.
	_ = history.SetStatus(context.WithoutCancel(ctx), id, status, err.Error())
	return t, err
}

// recover mends what a killed sweep of the partition may have left.
func (j Job) recover(ctx context.Context, history *store.Store) error {
	if strays, _ := Strays(); len(strays) > 0 {
		j.Log.Warnf("other benchmark processes (%s) are running on this machine, and will disturb times taken here", strings.Join(strays, " "))
	}
	latest, err := history.Sweeps(ctx, store.Filter{Partition: j.partition(), Origin: store.OnlyMeasured, Limit: 1})
	if err == nil && len(latest) > 0 && latest[0].Status == store.Running {
		err = history.SetStatus(ctx, latest[0].ID, store.Interrupted, "")
	}
	if err != nil {
		return err
	}
	// Finding out now that nothing can be published saves the whole budget.
	if err := publish.MakeReadableFolder(string(j.Published)); err != nil || unix.Access(string(j.Published), unix.W_OK) != nil {
		return fmt.Errorf("cannot write to %s: %w: set publish_dir to a folder of yours", j.Published, cmp.Or(err, fs.ErrPermission))
	}
	_, err = republish(ctx, history, j.Published, store.Filter{Partition: j.partition()}, false)
	return err
}

// measure runs the tuner, then stores and publishes its results.
func (j Job) measure(ctx context.Context, history *store.Store, id string, p Prepared, began time.Time) (tuning.Tuning, error) {
	library := p.Site.Library
	t := tuning.Tuning{Format: tuning.Format, ID: id, Partition: j.partition(), Library: library.Describe().ID, Inherited: p.Inherited}
	j.Log.Infof("sweep %s: %s on %s, for up to %s", id, t.Library, t.Partition, p.Plan.Budget)
	var index mpi.Index
	indexes, err := history.Indexes(ctx, store.Filter{Partition: t.Partition, Library: t.Library})
	if err != nil {
		return t, err
	} else if len(indexes) > 0 {
		index = indexes[0]
	}
	current, err := publish.Results(index, func(id string) (tuning.Tuning, error) { return history.Tuning(ctx, id) })
	if err != nil {
		return t, err
	}
	recorded, err := history.Launches(ctx, id)
	if err != nil {
		return t, err
	}
	sweep := tuner.Sweep{
		Plan: p.Plan, Library: library, Current: current,
		Machine:  &journal{machine: p.Site, history: history, sweep: id, recorded: recorded, mark: began},
		Progress: func(request tuner.Request, spent time.Duration) { j.Progress(request, spent, p.Plan.Budget) },
	}
	if t.Results, err = sweep.Run(ctx); err != nil {
		return t, err
	}
	t.Created = time.Now().UTC().Truncate(time.Second)
	index, files := publish.Build(library, t, index, current)
	return t, commit(context.WithoutCancel(ctx), history, j.Published, t, files, index)
}
