// Package lsf asks IBM Spectrum LSF 10.1 about queues and jobs, through its commands.
// It follows the manual, and has run only against a stand-in.
package lsf

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
)

// A Scheduler is LSF as a cluster.Scheduler. Its partitions are queues.
type Scheduler struct{ cluster.Listed }

// New returns the LSF that an environment points at.
func New(env []string) Scheduler {
	l := cluster.Listed{Scheduler: cluster.LSF, Env: env, JobName: environ.Get(env, "LSB_JOBNAME"), Queue: environ.Get(env, "LSB_QUEUE")}
	if list := environ.Get(env, "LSB_MCPU_HOSTS"); list != "" {
		l.List = func() ([]cluster.Host, error) { return parseHosts(list) }
	}
	return Scheduler{l}
}

// parseHosts reads "h1 4 h2 4".
func parseHosts(list string) (hosts []cluster.Host, err error) {
	for pair := range slices.Chunk(strings.Fields(list), 2) {
		slots, _ := strconv.Atoi(pair[len(pair)-1])
		if len(pair) < 2 || slots < 1 || slots > cluster.MaxRanks {
			return nil, fmt.Errorf("the job's LSB_MCPU_HOSTS has no count of slots after %.80q", pair[0])
		}
		hosts = append(hosts, cluster.Host{Name: pair[0], Slots: slots})
	}
	return hosts, nil
}

func (s Scheduler) Ping(ctx context.Context) (cluster.Presence, error) {
	return s.PingWith(ctx, "lsid")
}

// table returns the rows that a command prints with some fields.
func (s Scheduler) table(ctx context.Context, command, fields string, args ...string) (rows [][]string, err error) {
	text, err := s.Run(ctx, append([]string{command, "-noheader", "-o", fields + " delimiter='|'"}, args...)...)
	for line := range strings.Lines(text) {
		if row := strings.Split(strings.TrimSpace(line), "|"); len(row) == len(strings.Fields(fields)) {
			rows = append(rows, row)
		}
	}
	return rows, err
}

// inService are the states of hosts that will sooner or later take a job.
var inService = []string{"ok", "closed_Full", "closed_Excl", "closed_Busy", "closed_Cu_excl"}

func (s Scheduler) Partition(ctx context.Context, name string) (p cluster.Partition, err error) {
	queues, err := s.table(ctx, "bqueues", "queue_name max_runlimit hosts")
	i := slices.IndexFunc(queues, func(row []string) bool { return row[0] == name })
	if err != nil {
		return p, err
	} else if i < 0 {
		return p, usage.Mark(fmt.Errorf("there is no queue %q in LSF: see 'bqueues', or give its hosts with --hostfile", name))
	}
	var minutes float64
	_, _ = fmt.Sscanf(queues[i][1], "%g", &minutes) // "-" is no limit
	p.Terms.Caveat = cluster.Untested(cluster.LSF)
	p.MaxTime = time.Duration(minutes * float64(time.Minute))
	hosts, err := s.table(ctx, "bhosts", "host_name status max", append([]string{"-X"}, members(queues[i][2])...)...)
	for _, row := range hosts {
		if slots, _ := strconv.Atoi(row[2]); slots > 0 && slices.Contains(inService, row[1]) {
			if p.Add(1, 0, slots); s.Holds(row[0]) {
				p.Held++
			}
		}
	}
	if err == nil && p.Nodes == 0 {
		err = fmt.Errorf("no host of queue %q is in service with a number of slots: see 'bhosts -w'", name)
	}
	return p, err
}

// members returns the hosts and groups in a list like "fast/+2 node7", or none for all of the cluster's.
func members(list string) (names []string) {
	for word := range strings.FieldsSeq(list) {
		name, _, _ := strings.Cut(word, "+")
		if name = strings.TrimSuffix(name, "/"); slices.Contains([]string{"all", "others", "-"}, name) {
			return nil
		} else if !strings.HasPrefix(name, "~") {
			names = append(names, name)
		}
	}
	return names
}
