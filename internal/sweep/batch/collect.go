package batch

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// collect stores what an ended job left, and publishes its tuning. Ending is the
// error if there is no outcome. After a crash it can be done again.
func (d Dispatcher) collect(ctx context.Context, publisher site.Publisher, record store.Sweep, ending error) (tuning.Tuning, error) {
	ctx = context.WithoutCancel(ctx)
	s := d.spool(record.LibraryName)
	found, err := s.storeLaunches(ctx, publisher.History, record)
	if err != nil {
		return tuning.Tuning{}, err
	}
	result, hasOutcome, err := get[outcome](s, outcomeFile)
	interrupted := errors.Is(ending, sweep.ErrInterrupted)
	switch {
	case err != nil:
		ending = err
	case hasOutcome && result.Error == "":
		library, err := libraries.Open(found.Library)
		if err != nil {
			return tuning.Tuning{}, err
		} else if found.Setup.Plan.PerCall {
			library = chooser.In(string(d.Published), chooser.Library{Library: library, Binaries: found.Chooser})
		}
		t, err := publisher.Commit(ctx, result.Tuning, library, record.LibraryName, d.Config.Staging)
		if err != nil {
			return t, err
		}
		return t, os.RemoveAll(string(s))
	// A job whose node is taken away may blame something else first.
	case hasOutcome && !interrupted:
		if ending = errors.New(result.Error); result.BadInput {
			ending = usage.Mark(ending)
		}
	}
	status := store.Failed
	if interrupted {
		status = store.Interrupted
	}
	return tuning.Tuning{}, errors.Join(ending, publisher.History.SetStatus(ctx, record.ID, status, ending.Error()))
}

// storeLaunches puts the job's findings and launches into the history.
func (s spool) storeLaunches(ctx context.Context, history *store.Store, record store.Sweep) (findings, error) {
	found, _, err := get[findings](s, findingsFile)
	if err != nil {
		return found, err
	}
	setup, err := json.Marshal(found.Setup)
	if err != nil {
		return found, err
	}
	record.Recheck, record.Job.Files = found.Setup.Plan.Recheck, filesDigest(found.Library)
	if err := history.Begin(ctx, record, found.Library, found.Nodes, setup); err != nil {
		return found, err
	}
	return found, s.launches(func(launch store.Launch) error { return history.AddLaunch(ctx, record.ID, launch) })
}
