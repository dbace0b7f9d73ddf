package tuner

import (
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// A target is one layout as its pilot launch found it. Each phase is given a copy.
type target struct {
	*runner
	plan    Plan
	library Library
	layout  Layout
	scope   Scope
	costs   costs
	// local are the other ranks on rank 0's host, and remote one that is not.
	local          []int
	remote         int
	oversubscribed bool
	affinity       Affinity
	// failures are not tried again at any size.
	failures []Failure
	faults   *faultLog
	// alpha is the false-alarm rate of the layout's rules, or of its protocols.
	alpha float64
	// slack is the time that verifying may add, within the budget, for a draft that had to be amended.
	slack time.Duration
	// notes are for people. No phase decides by them.
	notes *[]string
	// short says that some phase ran out of time.
	short *bool
	// guides are the results of other layouts that the phases may start from.
	guides []Result
	// given are the partition's settings, which only must not lose here. None is looked for on a settled transport.
	given   Settings
	settled []protocols.Transport
}

// anew returns the target for another visit. What earlier ones noted stays noted.
func (t target) anew() target {
	t.short = new(bool)
	return t
}

// lacked notes what there was no time for. The advice on the budget is the sweep's.
func (t target) lacked(text string) {
	*t.short = true
	t.note("%s", text)
}

func (t target) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*t.notes, text) {
		*t.notes = append(*t.notes, text)
	}
}

func (t target) left() time.Duration { return t.plan.Budget - t.spent }

// ops returns the scope's collectives, less any that the default cannot run.
func (t target) ops() []collectives.Op {
	return slices.DeleteFunc(slices.Clone(t.scope.Collectives), func(op collectives.Op) bool { return t.hasFailed(op, collectives.Candidate{}) })
}

func (t target) hasFailed(op collectives.Op, candidate collectives.Candidate) bool {
	return slices.ContainsFunc(t.failures, func(f Failure) bool { return f.Op == op && f.Candidate == candidate })
}

// drop adds to the failures, and notes each.
func (t *target) drop(faults []fault) {
	for _, f := range faults {
		if f.Task != "" && !t.hasFailed(f.Op, f.Candidate) {
			t.failures = append(slices.Clip(t.failures), Failure{Op: f.Op, Bytes: f.Bytes, Candidate: f.Candidate, Cause: f.cause})
			t.note("Dropped %s %s: it %s at %s.", f.Op, f.Candidate, f.cause, units.Bytes(f.Bytes))
		}
	}
}

// peers returns the ranks that rank 0 reaches over a transport, at each distance
// that there may be: ranks are dealt out to cores, or to sockets in turn.
func (t target) peers(transport protocols.Transport) []int {
	switch {
	case transport == protocols.Network && t.remote > 0:
		return []int{t.remote}
	case transport == protocols.Network:
		return nil
	case len(t.local) > 3:
		return []int{t.local[0], t.local[1], t.local[len(t.local)-1]}
	}
	return t.local
}

func (t target) transportTo(peer int) protocols.Transport {
	if peer == t.remote {
		return protocols.Network
	}
	return protocols.SharedMemory
}

// timing returns the trial that times a candidate on a cell.
func (t target) timing(op collectives.Op, bytes int, candidate collectives.Candidate) bench.Trial {
	slice := min(max(t.plan.Budget/slicesPerBudget/time.Duration(len(t.plan.Layouts)), minSlice), maxSlice)
	trial := bench.Trial{Task: bench.Time, Op: op, Bytes: bytes, Candidate: candidate, Slice: slice}
	// The last rank of a host is the one most likely to be far from the first. On
	// several hosts, one pair of cores says nothing of a collective.
	if len(t.local) > 0 && t.remote == 0 && !t.oversubscribed {
		trial.Peer = t.local[len(t.local)-1]
	}
	return trial
}

// timings returns trials of the default on all cells.
func (t target) timings(ops []collectives.Op, sizes []int) []bench.Trial {
	var trials []bench.Trial
	for _, op := range ops {
		for _, bytes := range t.sizesOf(op, sizes) {
			trials = append(trials, t.timing(op, bytes, collectives.Candidate{}))
		}
	}
	return trials
}

// deployedTimings is timings for a launch that tries one set of files. A program's few
// cells would be over sooner than the launch starts, so they share as long again.
func (t target) deployedTimings(ops []collectives.Op, sizes []int) []bench.Trial {
	trials := t.timings(ops, sizes)
	for i := range trials {
		if t.plan.isForOneProgram() {
			trials[i].Slice = max(trials[i].Slice, t.costs.overhead/time.Duration(len(trials)))
		}
	}
	return trials
}

// messageTimings returns trials of both point-to-point patterns.
func (t target) messageTimings(peers, sizes []int) []bench.Trial {
	var trials []bench.Trial
	for _, peer := range peers {
		for _, trial := range t.timings(patterns, sizes) {
			trial.Task, trial.Peer = bench.Messages, peer
			trials = append(trials, trial)
		}
	}
	return trials
}

// tradeOps are the collectives that a knob is judged under. The
// setting is global, so alltoall, which stresses it most, is among them unless
// it is for one program.
func (t target) tradeOps() []collectives.Op {
	if t.plan.isForOneProgram() || slices.Contains(t.ops(), collectives.Alltoall) || t.hasFailed(collectives.Alltoall, collectives.Candidate{}) {
		return t.ops()
	}
	return append(t.ops(), collectives.Alltoall)
}
