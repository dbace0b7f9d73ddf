// Package pbs asks PBS Professional and OpenPBS about queues and jobs, through their commands.
// It follows their manuals, and has run only against a stand-in. A job's own hosts are read under Torque too.
package pbs

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
)

// A Scheduler is PBS as a cluster.Scheduler. Its partitions are queues.
type Scheduler struct{ cluster.Listed }

// New returns the PBS that an environment points at.
func New(env []string) Scheduler {
	l := cluster.Listed{Scheduler: cluster.PBS, Env: env, JobName: environ.Get(env, "PBS_JOBNAME"), Queue: environ.Get(env, "PBS_QUEUE")}
	if path := environ.Get(env, "PBS_NODEFILE"); path != "" {
		l.List = func() ([]cluster.Host, error) { return readNodefile(path) }
	}
	return Scheduler{l}
}

// readNodefile reads a host for each rank.
func readNodefile(path string) (hosts []cluster.Host, err error) {
	text, err := cluster.Peek(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the job's PBS_NODEFILE: %w", err)
	}
	for name := range strings.FieldsSeq(text) {
		if len(hosts) == 0 || hosts[len(hosts)-1].Name != name {
			hosts = append(hosts, cluster.Host{Name: name})
		}
		hosts[len(hosts)-1].Slots++
	}
	return hosts, nil
}

func (s Scheduler) Ping(ctx context.Context) (cluster.Presence, error) {
	return s.PingWith(ctx, "qstat", "-B")
}

// query runs a command that prints JSON.
func query[T any](ctx context.Context, s Scheduler, command ...string) (answer T, err error) {
	text, err := s.Run(ctx, command...)
	if err != nil {
		return answer, err
	} else if err := json.Unmarshal([]byte(text), &answer); err != nil {
		return answer, fmt.Errorf("cannot read what %s printed: %w", command[0], err)
	}
	return answer, nil
}

type queue struct {
	Most struct {
		Walltime string
		Nodect   int
	} `json:"resources_max"`
	HasNodes string
}

// A vnode is a host, or a part of one.
type vnode struct {
	Mom, State, Queue string
	Has               struct {
		Host  string
		Ncpus int
	} `json:"resources_available"`
}

func (s Scheduler) Partition(ctx context.Context, name string) (p cluster.Partition, err error) {
	queues, err := query[struct{ Queue map[string]queue }](ctx, s, "qstat", "-Q", "-f", "-F", "json")
	if err != nil {
		return p, err
	}
	q, exists := queues.Queue[name]
	if !exists {
		return p, usage.Mark(fmt.Errorf("there is no queue %q in PBS: see 'qstat -Q', or give its hosts with --hostfile", name))
	}
	all, err := query[struct{ Nodes map[string]vnode }](ctx, s, "pbsnodes", "-a", "-v", "-F", "json")
	if err != nil {
		return p, err
	}
	// A queue with nodes of its own runs only there, and other queues on the rest.
	own := ""
	if q.HasNodes == "True" {
		own = name
	}
	cores, held := map[string]int{}, map[string]bool{}
	for _, node := range all.Nodes {
		isOut := strings.Contains(node.State, "down") || strings.Contains(node.State, "offline") || strings.Contains(node.State, "unknown")
		if node.Queue == own && !isOut && node.Has.Ncpus > 0 {
			if cores[node.Has.Host] += node.Has.Ncpus; s.Holds(node.Mom) || s.Holds(node.Has.Host) {
				held[node.Has.Host] = true
			}
		}
	}
	for _, count := range cores {
		p.Add(1, 0, count)
	}
	p.Held, p.MaxTime = len(held), cluster.ParseTime(q.Most.Walltime)
	p.LimitTo(q.Most.Nodect)
	if p.Nodes == 0 {
		return p, fmt.Errorf("no node of queue %q is in service: see 'pbsnodes -l'", name)
	}
	p.Terms.Caveat = cluster.Untested(cluster.PBS)
	return p, nil
}
