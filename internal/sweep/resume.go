package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/collectives"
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
	setup, err := setupOf(ctx, history, sweep.ID)
	if err != nil {
		return Prepared{}, err
	}
	if given("budget") {
		setup.Plan.Budget = time.Duration(j.Config.Budget)
	}
	setup.Plan.Deny = collectives.Denials(j.Config.Deny)
	if given("mpicc") {
		setup.Mpicc = j.Config.Mpicc
	}
	needed := slices.MaxFunc(setup.Plan.Layouts, func(a, b tuning.Layout) int { return a.Nodes() - b.Nodes() }).Nodes()
	// Another allocation has other nodes.
	if j.inAllocation() {
		hosts, err := j.hosts(ctx)
		if err != nil {
			return Prepared{}, err
		} else if len(hosts) < needed {
			return Prepared{}, cannotResume(sweep.ID, fmt.Sprintf("fewer than its %d nodes", needed))
		}
		setup.Hosts = hosts
	}
	p, err := j.survey(ctx, setup, scratch)
	if err == nil && len(p.Machine.Hosts) < needed {
		err = p.Machine.tooFew()
	} else if err == nil {
		err = j.agreement(ctx, p).Check(sweep.ID, given)
	}
	if err != nil {
		return p, err
	}
	if p.Machine.Library.Describe().ID != sweep.Library {
		return p, cannotResume(sweep.ID, "a library that has changed since")
	}
	if !slices.Equal(p.Machine.Library.UserSettings(p.Machine.Env, nil), setup.Inherited) {
		return p, cannotResume(sweep.ID, "other MPI variables than it began with")
	}
	return p, nil
}

// An Agreement says which of the flags that decide what a sweep measures are as when it began.
type Agreement struct{ Hostfile, Ranks, PPN, Collectives, Sizes, Exhaustive, From, Mpirun bool }

// Check refuses to resume a sweep with a flag that was given and does not agree.
func (a Agreement) Check(id string, given func(flag string) bool) error {
	flags := []string{"hostfile", "ranks", "ppn", "collectives", "sizes", "exhaustive", "from", "mpirun"}
	for i, agrees := range []bool{a.Hostfile, a.Ranks, a.PPN, a.Collectives, a.Sizes, a.Exhaustive, a.From, a.Mpirun} {
		if given(flags[i]) && !agrees {
			return cannotResume(id, "another --"+flags[i])
		}
	}
	return nil
}

func cannotResume(id, with string) error {
	return usage.Mark(fmt.Errorf("sweep %s cannot be resumed with %s: run 'switchpoint sweep' without --resume", id, with))
}

func (j Job) agreement(ctx context.Context, p Prepared) Agreement {
	c, scope := j.Config, p.Plan.Scope
	hosts, _ := j.hosts(ctx) // what cannot be read is not the same
	layouts, _, _ := j.layouts(p.Machine)
	launcher, _ := mpi.FindLauncher(c.Mpirun)
	sameLayouts := slices.Equal(layouts, p.Plan.Layouts)
	return Agreement{
		Hostfile: slices.Equal(hosts, p.Hosts), Ranks: sameLayouts, PPN: sameLayouts,
		Collectives: slices.Equal(c.Collectives, scope.Collectives), Sizes: c.Sizes.Min == scope.MinBytes && c.Sizes.Max == scope.MaxBytes,
		Exhaustive: j.Exhaustive == p.Plan.Exhaustive, From: slices.Equal(j.Shortlist, p.Plan.Shortlist),
		Mpirun: p.Machine.Library.Describe().IsLaunchedBy(launcher),
	}
}
