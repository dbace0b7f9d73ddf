package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Resume goes on with a sweep that ran in a process like this, under its own plan. Given
// tells which flags the user gave: a budget replaces the plan's, and the others
// must agree with it.
func (j Job) Resume(ctx context.Context, id string, given func(flag string) bool) (tuning.Tuning, error) {
	return j.here(ctx, func(history *store.Store, scratch string) (string, Prepared, error) {
		sweep, err := history.Newest(ctx, store.Filter{ID: id})
		if err != nil || sweep.Status == store.Finished {
			return "", Prepared{}, cmp.Or(err, fmt.Errorf("sweep %s has just finished", id))
		}
		p, err := j.prepareAgain(ctx, history, sweep, scratch, given)
		if err != nil {
			return "", p, err
		}
		return sweep.ID, p, history.SetStatus(ctx, sweep.ID, store.Running, "")
	})
}

func (j Job) prepareAgain(ctx context.Context, history *store.Store, sweep store.Sweep, scratch string, given func(string) bool) (Prepared, error) {
	var setup Setup
	stored, err := history.Setup(ctx, sweep.ID)
	if err == nil {
		err = json.Unmarshal(stored, &setup)
	}
	if err != nil {
		return Prepared{}, err
	}
	refuse := func(what string) error {
		return usage.Mark(fmt.Errorf("sweep %s cannot be resumed with %s: run 'switchpoint sweep' without --resume", sweep.ID, what))
	}
	if given("budget") {
		setup.Plan.Budget = time.Duration(j.Config.Budget)
	}
	if given("mpicc") {
		setup.Mpicc = j.Config.Mpicc
	}
	// Another allocation has other nodes.
	if j.inAllocation() {
		hosts, err := j.hosts(ctx)
		if err != nil {
			return Prepared{}, err
		} else if len(hosts) < len(setup.Hosts) {
			return Prepared{}, refuse(fmt.Sprintf("fewer than its %d nodes", len(setup.Hosts)))
		}
		setup.Hosts = hosts
	}
	p, err := j.survey(ctx, setup, scratch)
	if err != nil {
		return p, err
	}
	for _, flag := range j.disagreements(ctx, p) {
		if given(flag) {
			return p, refuse("another --" + flag)
		}
	}
	if p.Machine.Library.Describe().ID != sweep.Library {
		return p, refuse("a library that has changed since")
	}
	if !slices.Equal(p.Machine.Library.UserSettings(p.Machine.Env, nil), setup.Inherited) {
		return p, refuse("other MPI variables than it began with")
	}
	return p, nil
}

// disagreements returns the flags whose values would make another plan.
func (j Job) disagreements(ctx context.Context, p Prepared) []string {
	var flags []string
	differs := func(differs bool, names ...string) {
		if differs {
			flags = append(flags, names...)
		}
	}
	c, scope := j.Config, p.Plan.Scope
	hosts, _ := j.hosts(ctx) // what cannot be read is not the same
	layouts, _ := p.Machine.shape().Layouts(c.Ranks, c.PPN)
	launcher, _ := mpi.FindLauncher(c.Mpirun)
	differs(!slices.Equal(hosts, p.Hosts), "hostfile")
	differs(!slices.Equal(layouts, p.Plan.Layouts), "ranks", "ppn")
	differs(!slices.Equal(c.Collectives, scope.Collectives), "collectives")
	differs(c.Sizes.Min != scope.MinBytes || c.Sizes.Max != scope.MaxBytes, "sizes")
	differs(j.Exhaustive != p.Plan.Exhaustive, "exhaustive")
	differs(!slices.Equal(j.Shortlist, p.Plan.Shortlist), "from")
	differs(!p.Machine.Library.Describe().IsLaunchedBy(launcher), "mpirun")
	return flags
}
