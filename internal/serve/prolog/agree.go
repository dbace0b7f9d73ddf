package prolog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"switchpoint/internal/cluster"
)

var errLate = errors.New("not all of its tasks checked in with the prolog in time")

// tidyLimit is how long a task's start may wait for old files to be removed.
const tidyLimit = 500 * time.Millisecond

// agree returns the answer that all tasks of a step get. The context ends the wait
// for other tasks, but not that for a verdict which may count on this one.
func agree(ctx context.Context, task cluster.Task, s step, decide func() answer) answer {
	if task.Nodes < 1 || task.NodeTasks < 1 {
		return unchanged(errors.New("the scheduler does not say where its tasks are"))
	}
	leader, told := join(ctx, socketOf(task))
	if leader == nil {
		return told
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	go leader.admit(task.NodeTasks-1, abandon)
	verdict, tidy := lead(ctx, leader.full, task, s, decide)
	leader.tell(verdict)
	if tidy != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		within(ctx, tidy)
	}
	return verdict
}

// lead speaks for a node, all of whose tasks are waiting once full is closed.
func lead(ctx context.Context, full <-chan struct{}, task cluster.Task, s step, decide func() answer) (verdict answer, tidy func()) {
	var proposal answer
	var isProposer, isLate bool
	var err error
	// Until this node has checked in, no verdict can count on it, and it may give up alone.
	if !within(ctx, func() {
		if task.Nodes == 1 {
			proposal = decide()
		} else if proposal, isProposer, err = s.propose(decide); err == nil {
			err, isLate = s.vet(proposal), s.isSettled()
		}
	}) || isLate {
		return unchanged(errLate), nil
	}
	if isProposer {
		tidy = s.forgetOthers
	}
	switch {
	case !proposal.Replace:
		return proposal, tidy // no verdict could differ from it
	case err != nil:
		return unchanged(fmt.Errorf("its nodes need a folder to agree in: %w", err)), nil
	}
	select {
	case <-ctx.Done():
	case <-full:
	}
	switch {
	case ctx.Err() != nil:
		return unchanged(errLate), tidy
	case task.Nodes == 1:
		return proposal, nil
	}
	return s.settle(ctx, task.Node, task.Nodes), func() {
		if s.checkOut(task.Node); isProposer {
			s.forgetOthers()
		}
	}
}

// within reports whether some work ended before a context did. If not, it is left
// running: a call to a file server that hangs cannot be cancelled.
func within(ctx context.Context, work func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}
