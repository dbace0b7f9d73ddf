package batch

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// ResumeLast resumes the latest unfinished sweep among some libraries' last ones.
// Given tells which flags the user gave.
func (d Dispatcher) ResumeLast(ctx context.Context, libraries []string, given func(flag string) bool) (tuning.Tuning, error) {
	var unfinished store.Sweep
	var finished []store.Sweep
	for _, library := range libraries {
		filter := d.filter(library)
		filter.Limit = 1
		last, err := d.Home.History(ctx, filter)
		switch {
		case err != nil:
			return tuning.Tuning{}, err
		case len(last) > 0 && last[0].Status == store.Finished:
			finished = append(finished, last[0])
		case len(last) > 0 && last[0].ID > unfinished.ID:
			unfinished = last[0]
		}
	}
	switch {
	case unfinished.ID == "":
		if t, err := d.serveStored(ctx, finished); err != nil || t.ID != "" {
			return t, err
		}
		return tuning.Tuning{}, usage.Mark(errors.New("there is no unfinished sweep to resume: run 'switchpoint sweep' without --resume"))
	case unfinished.Job != nil:
		return d.Resume(ctx, unfinished.ID, given)
	case d.Submit:
		return tuning.Tuning{}, usage.Mark(fmt.Errorf("sweep %s was not submitted: resume it inside an allocation, or with its --hostfile", unfinished.ID))
	}
	return d.Job.Resume(ctx, unfinished.ID, given)
}

// Resume follows a sweep's job if the scheduler may still have it, or else starts another
// that goes on from its launches.
func (d Dispatcher) Resume(ctx context.Context, id string, given func(flag string) bool) (t tuning.Tuning, err error) {
	err = d.Exclusively(ctx, func(publisher site.Publisher, submitted store.Sweep) error {
		if submitted.ID != "" {
			var stop stopped
			if t, err = d.follow(ctx, publisher, submitted); !errors.As(err, &stop) || !stop.unseen || d.Unattended {
				return err
			}
			id = submitted.ID
		}
		sweep, err := publisher.History.Newest(ctx, store.Filter{ID: id})
		if err != nil {
			return err
		}
		o, found, err := get[order](d.spool(sweep.LibraryName), orderFile)
		if !found || o.Sweep != id || o.Format != spoolFormat || sweep.Status == store.Finished {
			return errors.Join(usage.Mark(fmt.Errorf("sweep %s left nothing to go on from: run 'switchpoint sweep' without --resume", id)), err)
		}
		if err := d.refresh(&o, given); err != nil {
			return err
		}
		t, err = d.run(ctx, publisher, sweep, o)
		return err
	})
	return t, err
}

// refresh keeps what an order measures, and takes from the configuration how its
// job is started, which may be what had to be mended.
func (d Dispatcher) refresh(o *order, given func(flag string) bool) error {
	now, library, err := d.Config.WithLibrary(string(o.Library.Name))
	if err != nil {
		return usage.Mark(err)
	}
	was := &o.Settings
	agreement := sweep.Agreement{
		Hostfile: now.Hostfile == was.Hostfile, Ranks: slices.Equal(now.Ranks, was.Ranks), PPN: slices.Equal(now.PPN, was.PPN),
		Collectives: slices.Equal(now.Collectives, was.Collectives), Sizes: now.Sizes == was.Sizes, Mpirun: now.Mpirun == was.Mpirun,
		Exhaustive: d.Exhaustive == o.Exhaustive, From: reflect.DeepEqual(d.Shortlist, o.Shortlist),
	}
	if err := agreement.Check(o.Sweep, given); err != nil {
		return err
	}
	if given("budget") {
		was.Budget = now.Budget
	}
	o.Library, was.Launcher, was.SrunMPI, was.Deny = library, now.Launcher, now.SrunMPI, now.Deny
	was.Account, was.QOS, was.Reservation, was.SbatchArgs, was.MaxNodeHours = now.Account, now.QOS, now.Reservation, now.SbatchArgs, now.MaxNodeHours
	was.SubmitArgs, was.Mpicc = now.SubmitArgs, now.Mpicc
	return nil
}
