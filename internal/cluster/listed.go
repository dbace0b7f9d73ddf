package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"switchpoint/internal/sys/proc"
)

// Listed is what the schedulers share that only list a job's hosts, and leave it to the libraries
// to start ranks. Neither their records of past jobs nor their networks are read.
type Listed struct {
	Scheduler string
	Env       []string
	// JobName and Queue are the current job's. List returns its hosts in the order of their ranks, and is nil outside a job.
	JobName, Queue string
	List           func() ([]Host, error)
}

func (l Listed) Name() string { return l.Scheduler }

func (l Listed) Allocation() Allocation {
	if l.List == nil {
		return Allocation{}
	}
	a := Allocation{InJob: true, Name: l.JobName, Partition: l.Queue, Scheduler: l.Scheduler, IsQueue: true}
	// A job that asks for cores and not for ranks lists its host once.
	if hosts, err := l.List(); err != nil {
		a.Doubt = err
	} else if Sum(Slots(hosts)) > 1 {
		a.Layout, a.Doubt = LayoutOf(Slots(Merge(hosts)))
	}
	return a
}

func (l Listed) Task() Task {
	a := l.Allocation()
	return Task{Layout: a.Layout, Doubt: a.Doubt}
}

func (l Listed) Hosts(context.Context) ([]Host, error) {
	hosts, err := l.List()
	return Merge(hosts), err
}

func (l Listed) Granted() []Host {
	if l.List == nil {
		return nil
	}
	hosts, _ := l.List() // there are none then
	return hosts
}

func (Listed) Launcher() StepLauncher { return nil }

func (l Listed) Idle(context.Context, string) ([]Host, error) {
	return nil, fmt.Errorf("%s is not asked for its free nodes: list them in a file, and give --topology hosts:FILE", l.Scheduler)
}

func (Listed) Switches(context.Context) (string, error) { return "", nil }

func (Listed) Usage(context.Context, string, time.Duration) ([]Usage, error) { return nil, nil }

// Run runs one of the scheduler's commands.
func (l Listed) Run(ctx context.Context, command ...string) (string, error) {
	return proc.Output(ctx, l.Env, command[0], command[1:]...)
}

// PingWith is Ping by a command that needs the scheduler's server.
func (l Listed) PingWith(ctx context.Context, command ...string) (Presence, error) {
	ctx, cancel := context.WithTimeout(ctx, PingLimit)
	defer cancel()
	_, err := l.Run(ctx, command...)
	if err == nil {
		return Answering, nil
	} else if errors.Is(err, exec.ErrNotFound) {
		return Absent, fmt.Errorf("%s's commands are not on PATH: %w", l.Scheduler, err)
	}
	return Silent, fmt.Errorf("%s does not answer: %w", l.Scheduler, err)
}

// Holds reports whether the current job is on a host.
func (l Listed) Holds(name string) bool {
	return slices.ContainsFunc(l.Granted(), func(host Host) bool { return host.Name == name })
}

// Refused explains a submission that failed.
func Refused(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the job was refused; check the partition's account, qos, reservation and submit_args: %w", err)
}

// Untested is the caveat for a scheduler that only a stand-in has played.
func Untested(scheduler string) string {
	return fmt.Sprintf("Submitting to %s is untested: it follows the manual. Try it with 'switchpoint doctor --job'.", scheduler)
}
