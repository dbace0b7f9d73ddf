package tuner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A run is the work on one layout.
type run struct {
	*state
	tuning.Result
	// ops are the scope's collectives, less any that the default cannot run.
	ops   []collectives.Op
	costs costs
	// local are the other ranks on rank 0's host, and remote one that is not.
	local  []int
	remote int
	// proven are the transports whose eager limit has shown a clear gain.
	proven []protocols.Transport
	// searches are for the eager limits that the probe found, and offered are the
	// candidates of the collectives that have any.
	searches map[protocols.Transport]protocols.Search
	offered  map[collectives.Op][]collectives.Offer
}

func (r *run) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// timing returns the trial that times a candidate on a cell.
func (r *run) timing(op collectives.Op, bytes int, candidate collectives.Candidate) bench.Trial {
	slice := min(max(r.Plan.Budget/slicesPerBudget/time.Duration(len(r.Plan.Layouts)), minSlice), maxSlice)
	trial := bench.Trial{Task: bench.Time, Op: op, Bytes: bytes, Candidate: candidate, Slice: slice}
	// The last rank of a host is the one most likely to be far from the first.
	if len(r.local) > 0 && !r.Oversubscribed {
		trial.Peer = r.local[len(r.local)-1]
	}
	return trial
}

// timings returns trials of the default on all cells.
func (r *run) timings(ops []collectives.Op, sizes []int) []bench.Trial {
	var trials []bench.Trial
	for _, op := range ops {
		for _, bytes := range r.Plan.sizesOf(op, sizes) {
			trials = append(trials, r.timing(op, bytes, collectives.Candidate{}))
		}
	}
	return trials
}

// armTimings is timings for a launch that tries one set of files. A program's few
// cells would be over sooner than the launch starts, so they share as long again.
func (r *run) armTimings(ops []collectives.Op, sizes []int) []bench.Trial {
	trials := r.timings(ops, sizes)
	for i := range trials {
		if r.Plan.isForOneProgram() {
			trials[i].Slice = max(trials[i].Slice, r.costs.overhead/time.Duration(len(trials)))
		}
	}
	return trials
}

// launch is attempt, for which it is an error that the default does not start.
func (r *run) launch(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	launch, err := r.attempt(ctx, request, until)
	if err == nil && len(launch.Ranks) == 0 && request.Choices.IsEmpty() {
		err = fmt.Errorf("the benchmark %s while starting, with nothing tuned; "+
			"check that MPI programs run on these hosts%s", launch.Failure, proc.Quote(launch.Messages))
	}
	return launch, err
}

// attempt makes one launch that begins no trial after until.
func (r *run) attempt(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	request.Layout = r.Layout
	request.Trials = slices.Clone(request.Trials)
	for i, trial := range request.Trials {
		if trial.Limit == 0 {
			request.Trials[i].Limit = hangBase + hangFactor*r.costs.trial(trial)
		}
	}
	// A launcher now and then fails for no reason of ours, so it gets two tries.
	for try := 1; ; try++ {
		request.StopAfter = max(until-r.spent-r.costs.overhead, 100*time.Millisecond)
		if r.Progress != nil {
			r.Progress(request, r.spent)
		}
		launch, err := r.Machine.Launch(ctx, request)
		r.spent += launch.Duration
		if err != nil || len(launch.Ranks) > 0 || try > 1 || launch.Failure != bench.Crashed {
			return launch, err
		}
	}
}

// A fault is a trial that hung, crashed or gave wrong data.
type fault struct {
	bench.Trial
	cause string
}

// dooms reports whether another trial makes the same call in the same way.
func (f fault) dooms(t bench.Trial) bool {
	return f.Task == t.Task && f.Op == t.Op && f.Candidate == t.Candidate && f.Quirks == t.Quirks
}

// split returns a launch's good samples, and its faults.
func split(launch bench.Launch, trials []bench.Trial) (good []bench.Sample, faults []fault) {
	for _, sample := range launch.Samples {
		if sample.Wrong {
			faults = append(faults, fault{sample.Trial, "gave wrong data"})
		} else {
			good = append(good, sample)
		}
	}
	if launch.Failure != "" && len(launch.Samples) < len(trials) {
		faults = append(faults, fault{trials[len(launch.Samples)], string(launch.Failure)})
	}
	return good, faults
}

// persevere runs trials, and launches again for those behind a hang or a crash.
func (r *run) persevere(ctx context.Context, request Request, until time.Duration) (samples []bench.Sample, faults []fault, err error) {
	for len(request.Trials) > 0 {
		launch, err := r.launch(ctx, request, until)
		if err != nil {
			return nil, nil, err
		}
		good, bad := split(launch, request.Trials)
		samples, faults = append(samples, good...), append(faults, bad...)
		if launch.Failure == "" || len(launch.Ranks) == 0 || r.spent+r.costs.overhead > until {
			break
		}
		request.Trials = slices.DeleteFunc(slices.Clone(request.Trials[len(launch.Samples):]), func(t bench.Trial) bool {
			return slices.ContainsFunc(bad, func(f fault) bool { return f.dooms(t) })
		})
	}
	return samples, faults, nil
}

// drop records candidates as failed. They are not tried again at any size.
func (r *run) drop(faults []fault) {
	for _, f := range faults {
		if !r.dropped(f.Op, f.Candidate) {
			r.Failures = append(r.Failures, tuning.Failure{Op: f.Op, Bytes: f.Bytes, Candidate: f.Candidate, Cause: f.cause})
			r.note("Dropped %s %s: it %s at %s.", f.Op, f.Candidate, f.cause, units.Bytes(f.Bytes))
		}
		if f.Candidate.IsDefault() {
			r.ops = slices.DeleteFunc(r.ops, func(op collectives.Op) bool { return op == f.Op })
		}
	}
}

func (r *run) dropped(op collectives.Op, candidate collectives.Candidate) bool {
	return slices.ContainsFunc(r.Failures, func(f tuning.Failure) bool { return f.Op == op && f.Candidate == candidate })
}
