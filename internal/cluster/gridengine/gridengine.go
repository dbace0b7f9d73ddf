// Package gridengine asks Grid Engine about queues and jobs, through its commands.
package gridengine

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
)

// A Scheduler is Grid Engine as a cluster.Scheduler. Its partitions are cluster queues.
type Scheduler struct{ cluster.Listed }

// New returns the Grid Engine that an environment points at. Only a parallel job counts as one.
func New(env []string) Scheduler {
	l := cluster.Listed{Scheduler: cluster.GridEngine, Env: env, JobName: environ.Get(env, "JOB_NAME"), Queue: environ.Get(env, "QUEUE")}
	if path := environ.Get(env, "PE_HOSTFILE"); path != "" {
		l.List = func() ([]cluster.Host, error) { return readHostfile(path) }
	}
	return Scheduler{l}
}

// readHostfile reads lines of a host, its slots, a queue instance and a binding.
func readHostfile(path string) (hosts []cluster.Host, err error) {
	text, err := cluster.Peek(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the job's PE_HOSTFILE: %w", err)
	}
	for line := range strings.Lines(text) {
		var host cluster.Host
		if _, err := fmt.Sscan(line, &host.Name, &host.Slots); err != nil || host.Slots < 1 || host.Slots > cluster.MaxRanks {
			return nil, fmt.Errorf("the job's PE_HOSTFILE has a line without a host and its slots: %.80q", line)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func (s Scheduler) Ping(ctx context.Context) (cluster.Presence, error) {
	return s.PingWith(ctx, "qconf", "-sss")
}

// query runs a command that prints XML.
func query[T any](ctx context.Context, s Scheduler, command ...string) (answer T, err error) {
	text, err := s.Run(ctx, append(command, "-xml")...)
	if err != nil {
		return answer, err
	} else if err := xml.Unmarshal([]byte(text), &answer); err != nil {
		return answer, fmt.Errorf("cannot read what %s printed: %w", command[0], err)
	}
	return answer, nil
}
