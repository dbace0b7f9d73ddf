package tuner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
)

// maxStrikes failures that are not all alike are blamed on what they have in common.
const maxStrikes = 3

// A fault is a trial that hung, crashed or gave wrong data, or without a trial a
// launch that does not start.
type fault struct {
	bench.Trial
	cause string
	// ofDefault says that it happens with nothing tuned.
	ofDefault bool
}

func (f fault) String() string {
	if f.Task == "" {
		return "the benchmark " + f.cause
	}
	return fmt.Sprintf("%s %s at %s", f.Op, f.cause, units.Bytes(f.Bytes))
}

// dooms reports whether another trial makes the same call in the same way.
func (f fault) dooms(trial bench.Trial) bool {
	return f.Task == trial.Task && f.Op == trial.Op && f.Quirks == trial.Quirks && (f.ofDefault || f.Candidate == trial.Candidate)
}

func doomedBy(faults []fault) func(bench.Trial) bool {
	return func(trial bench.Trial) bool {
		return slices.ContainsFunc(faults, func(f fault) bool { return f.dooms(trial) })
	}
}

// A faultLog remembers a layout's faults from launch to launch.
type faultLog struct {
	// ofDefault are not run into again.
	ofDefault []fault
	// strikes name what was running at each hang or crash, blamed or not.
	strikes []entry
}

// strike records a failure, and reports whether one candidate now has most of
// several: it fails only now and then, and it is not the site that does.
func (l *faultLog) strike(e entry) bool {
	l.strikes = append(l.strikes, e)
	own := len(slices.DeleteFunc(slices.Clone(l.strikes), func(other entry) bool { return other != e }))
	return !e.candidate.IsDefault() && own >= maxStrikes && 2*own > len(l.strikes)
}

// An outcome is a launch, less its wrong samples, and the faults that are blamed on something.
type outcome struct {
	bench.Launch
	faults []fault
	// left are the trials behind a hang or a crash.
	left []bench.Trial
}

func outcomeOf(launch bench.Launch, trials []bench.Trial) outcome {
	o := outcome{Launch: launch}
	o.Samples = nil
	for _, sample := range launch.Samples {
		if sample.Wrong {
			o.faults = append(o.faults, fault{Trial: sample.Trial, cause: "gave wrong data"})
		} else {
			o.Samples = append(o.Samples, sample)
		}
	}
	if launch.Failure != "" {
		o.left = trials[len(launch.Samples):]
	}
	return o
}

// launch runs some trials. Wrong data is a fault at once. A hang or a crash may be
// the site's, so it is one only if it happens again, and it is the choices' only
// if the default passes the same trial.
func (t target) launch(ctx context.Context, request Request, until time.Duration) (outcome, error) {
	var earlier outcome
	for _, f := range t.faults.ofDefault {
		if slices.ContainsFunc(request.Trials, f.dooms) {
			earlier.faults = append(earlier.faults, f)
		}
	}
	if request.Trials = slices.DeleteFunc(slices.Clone(request.Trials), doomedBy(earlier.faults)); len(request.Trials) == 0 {
		return earlier, nil
	}
	// Candidates are switched within these launches, so the trials stand alone. In
	// the others, a trial may crash on the damage that an earlier one did.
	resumes := request.Phase == Race || request.Phase == Confirm
	for seen := []fault(nil); ; {
		launch, err := t.start(ctx, request, until)
		if err != nil {
			return outcome{}, err
		} else if !started(launch) {
			earlier.Failure, earlier.faults = launch.Failure, append(earlier.faults, fault{cause: string(launch.Failure) + " while starting"})
			return earlier, nil
		}
		o := outcomeOf(launch, request.Trials)
		o.Samples, o.faults = append(earlier.Samples, o.Samples...), append(earlier.faults, o.faults...)
		if len(o.left) == 0 {
			t.notePassing(seen)
			return o, nil
		}
		f := fault{Trial: o.left[0], cause: string(launch.Failure)}
		isRepeat := doomedBy(seen)(f.Trial) || !resumes && len(seen)+1 == maxStrikes
		if t.faults.strike(runningIn(request, f.Trial)) || isRepeat {
			f, err = t.blame(ctx, request, f, until)
			o.faults, o.left = append(o.faults, f), o.left[1:]
			return o, err
		}
		if seen = append(seen, f); resumes {
			earlier, request.Trials = o, o.left
		} else {
			earlier.faults, until = o.faults, until+launch.Duration
		}
	}
}

// runningIn returns the candidate that a trial runs in a launch.
func runningIn(request Request, trial bench.Trial) entry {
	if trial.Candidate.IsDefault() {
		return entry{trial.Op, request.Choices.Rules.Choice(trial.Op, trial.Bytes)}
	}
	return entry{trial.Op, trial.Candidate}
}

// blame returns a fault as it is if the default passes its trial, or else the default's own.
func (t target) blame(ctx context.Context, request Request, f fault, until time.Duration) (fault, error) {
	if request.isDefault() && f.Candidate.IsDefault() {
		f.ofDefault = true
		t.faults.ofDefault = append(t.faults.ofDefault, f)
		return f, nil
	}
	trial := f.Trial
	trial.Candidate = collectives.Candidate{}
	control, err := t.launch(ctx, Request{Phase: Control, Trials: []bench.Trial{trial}}, until)
	if len(control.faults) > 0 {
		f = control.faults[0]
		f.ofDefault = true
	}
	return f, err
}

func (t target) notePassing(faults []fault) {
	for _, f := range faults {
		t.note("Once, %s, and passed when it was repeated. No candidate is blamed.", f)
	}
}

// persevere runs trials, and launches again for those behind a fault.
func (t target) persevere(ctx context.Context, request Request, until time.Duration) (samples []bench.Sample, faults []fault, err error) {
	for len(request.Trials) > 0 {
		o, err := t.launch(ctx, request, until)
		if err != nil {
			return nil, nil, err
		}
		samples, faults = append(samples, o.Samples...), append(faults, o.faults...)
		if t.spent+t.costs.overhead > until {
			break
		}
		request.Trials = slices.DeleteFunc(slices.Clone(o.left), doomedBy(o.faults))
	}
	return samples, faults, nil
}
