package tuner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

const (
	// defaultStarts is how often the default may fail to start before the sweep ends.
	defaultStarts = 4
	// tunedStarts is how often some choices must fail to start before they are blamed.
	tunedStarts = 3
)

// A runner makes a sweep's launches. It is the only thing that the layouts share and change.
type runner struct {
	machine  Machine
	progress func(Request, time.Duration)
	random   *rand.Rand
	spent    time.Duration
	// firstNode is where a lane's hosts begin.
	firstNode int
	// failedStarts counts all, and passingStarts those that did not happen again.
	failedStarts, passingStarts int
	// nearLimit divides near cores from far ones. The first launch that can tell sets it.
	nearLimit float64
}

func newRunner(machine Machine, seed uint64, progress func(Request, time.Duration)) *runner {
	var turn sync.Mutex
	return &runner{machine: machine, random: rand.New(rand.NewPCG(seed, 0)), progress: func(request Request, spent time.Duration) {
		if progress != nil {
			turn.Lock()
			defer turn.Unlock()
			progress(request, spent)
		}
	}}
}

// A StartError says that the benchmark does not start with nothing tuned, which is the site's fault.
type StartError struct {
	Layout  Layout
	Failure bench.Failure
	// Messages is the end of what the launcher printed.
	Messages string
	// FirstNode is as in the Request.
	FirstNode int
}

func (e *StartError) Error() string {
	return fmt.Sprintf("the benchmark %s while starting, %d times running, with nothing tuned; "+
		"check that MPI programs run on these hosts%s", e.Failure, defaultStarts, proc.Quote(e.Messages))
}

func started(launch bench.Launch) bool { return len(launch.Ranks) > 0 }

// start repeats a launch until its ranks start. It returns one that did not only
// if its choices are to blame: they failed again after the default had started.
func (t target) start(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	var failure bench.Failure
	for failures := 0; ; {
		launch, err := t.attempt(ctx, request, until)
		if err != nil || started(launch) {
			if t.passingStarts += failures; failures > 0 && err == nil {
				t.note("A launch %s while starting, and started when it was repeated. No candidate is blamed.", failure)
			}
			return launch, err
		}
		switch failure, failures = launch.Failure, failures+1; {
		case request.isDefault():
			if failures == defaultStarts {
				return launch, &StartError{t.layout, failure, launch.Messages, t.firstNode}
			}
		// On a night when launches fail for no reason, it takes more to blame one.
		case failures >= tunedStarts+min(t.passingStarts/2, tunedStarts):
			return launch, nil
		case failures > 1:
			if _, err := t.start(ctx, Request{Phase: Control}, until); err != nil {
				return launch, err
			}
		}
	}
}

// attempt makes one launch that begins no trial after until.
func (t target) attempt(ctx context.Context, request Request, until time.Duration) (bench.Launch, error) {
	request.Layout, request.FirstNode, request.Replay = t.layout, t.firstNode, t.plan.Replay
	request.Trials = slices.Clone(request.Trials)
	for i, trial := range request.Trials {
		request.Trials[i].NearLimit = t.nearLimit
		if trial.Limit == 0 {
			request.Trials[i].Limit = t.costs.hangLimit(trial, t.layout.Ranks)
		}
	}
	request.StopAfter = max(until-t.spent-t.costs.overhead, 100*time.Millisecond)
	t.progress(request, t.spent)
	launch, err := t.machine.Launch(ctx, request)
	if t.nearLimit == 0 {
		t.nearLimit = bench.CalibrateNearLimit(launch.Samples)
	}
	if !started(launch) {
		t.failedStarts++
	}
	if started(launch) || t.failedStarts > tuning.FreeStarts {
		t.spent += launch.Duration
	}
	return launch, err
}
