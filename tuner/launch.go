package tuner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/sys/proc"
)

// A runner makes a sweep's launches. Its clock and its random numbers are the
// only things that the phases share and change.
type runner struct {
	machine  Machine
	progress func(Request, time.Duration)
	random   *rand.Rand
	spent    time.Duration
}

func newRunner(machine Machine, seed uint64, progress func(Request, time.Duration)) *runner {
	return &runner{machine: machine, progress: progress, random: rand.New(rand.NewPCG(seed, 0))}
}

// launch is attempt, for which it is an error that the default does not start.
func (t target) launch(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	launch, err := t.attempt(ctx, request, until)
	if err == nil && len(launch.Ranks) == 0 && request.Choices.IsEmpty() {
		err = fmt.Errorf("the benchmark %s while starting, with nothing tuned; "+
			"check that MPI programs run on these hosts%s", launch.Failure, proc.Quote(launch.Messages))
	}
	return launch, err
}

// attempt makes one launch that begins no trial after until.
func (t target) attempt(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	request.Layout = t.layout
	request.Trials = slices.Clone(request.Trials)
	for i, trial := range request.Trials {
		if trial.Limit == 0 {
			request.Trials[i].Limit = hangBase + hangFactor*t.costs.trial(trial)
		}
	}
	// A launcher now and then fails for no reason of ours, so it gets two tries.
	for try := 1; ; try++ {
		request.StopAfter = max(until-t.spent-t.costs.overhead, 100*time.Millisecond)
		if t.progress != nil {
			t.progress(request, t.spent)
		}
		launch, err := t.machine.Launch(ctx, request)
		t.spent += launch.Duration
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
func (f fault) dooms(trial bench.Trial) bool {
	return f.Task == trial.Task && f.Op == trial.Op && f.Candidate == trial.Candidate && f.Quirks == trial.Quirks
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
func (t target) persevere(ctx context.Context, request Request, until time.Duration) (samples []bench.Sample, faults []fault, err error) {
	for len(request.Trials) > 0 {
		launch, err := t.launch(ctx, request, until)
		if err != nil {
			return nil, nil, err
		}
		good, bad := split(launch, request.Trials)
		samples, faults = append(samples, good...), append(faults, bad...)
		if launch.Failure == "" || len(launch.Ranks) == 0 || t.spent+t.costs.overhead > until {
			break
		}
		request.Trials = slices.DeleteFunc(slices.Clone(request.Trials[len(launch.Samples):]), func(trial bench.Trial) bool {
			return slices.ContainsFunc(bad, func(f fault) bool { return f.dooms(trial) })
		})
	}
	return samples, faults, nil
}
