package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/internal/cluster"
)

// sacctFields are those that a completion log can be asked for too: sacct 22.05 crashes on some others.
const sacctFields = "jobid,uid,nnodes,ntasks,reqcpus,ncpus,elapsedraw,end,jobname"

// daemons are the steps that an mpirun starts, one task to a node. Slurm never learns of their ranks.
var daemons = []string{"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy", "mpispawn"}

// Usage asks slurmdbd, or at a site without one reads the job completion log, which has no steps.
func (s Scheduler) Usage(ctx context.Context, partition string, window time.Duration) ([]cluster.Usage, error) {
	// A job's name may hold any text, line ends too, but not this.
	delimiter := "|" + rand.Text()[:8] + "|"
	command := []string{
		"sacct", "--allusers", "--duplicates", "--truncate", "--noheader", "--noconvert", "--parsable2", "--delimiter=" + delimiter,
		"--partition=" + partition, fmt.Sprintf("--starttime=now-%.0f", window.Seconds()), "--endtime=now", "--format=" + sacctFields,
	}
	output, err := s.run(ctx, command...)
	if err != nil && strings.Contains(err.Error(), "accounting storage is disabled") {
		output, err = s.run(ctx, append(command, "--completion")...)
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "job completion is disabled"):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return usageOf(output, delimiter, time.Now().Add(-window)), nil
}

// A record is a line of sacct's: a job, or one of its steps.
type record struct {
	job, step, name          string
	user, nodes, tasks, cpus int
	hours                    float64
}

func (r record) nodeHours() float64 { return float64(r.nodes) * r.hours }

func parseRecord(line, delimiter string, since time.Time) (r record, ok bool) {
	fields := strings.Split(strings.TrimSuffix(line, "\n"), delimiter)
	if len(fields) != strings.Count(sacctFields, ",")+1 {
		return r, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i]) // what does not apply is blank
		return n
	}
	r = record{user: number(1), nodes: number(2), tasks: number(3), cpus: cmp.Or(number(4), number(5)), name: fields[8]}
	r.job, r.step, _ = strings.Cut(fields[0], ".")
	elapsed := time.Duration(number(6)) * time.Second
	// Of a completion log, sacct gives all that ever ran.
	if end, err := time.ParseInLocation("2006-01-02T15:04:05", fields[7], time.Local); err == nil {
		elapsed = min(elapsed, end.Sub(since))
	}
	r.hours = max(0, elapsed.Hours())
	return r, true
}

// usageOf adds up sacct's lines, in which a job's steps follow it.
func usageOf(output, delimiter string, since time.Time) (all []cluster.Usage) {
	places := map[cluster.Usage]int{}
	var job record
	var steps []record
	finish := func() {
		for _, u := range job.usage(steps) {
			hours := u.NodeHours
			u.NodeHours = 0
			if _, known := places[u]; !known {
				places[u], all = len(all), append(all, u)
			}
			all[places[u]].NodeHours += hours
		}
	}
	for line := range strings.Lines(output) {
		switch r, ok := parseRecord(line, delimiter, since); {
		case !ok:
		case r.step == "":
			finish()
			job, steps = r, steps[:0]
		case r.job == job.job && !slices.Contains([]string{"batch", "extern", "interactive"}, r.step):
			steps = append(steps, r)
		}
	}
	finish()
	return all
}

// usage returns what a job's steps ran. No tuning serves the parts of a heterogeneous job, whose ids have a "+".
func (r record) usage(steps []record) (all []cluster.Usage) {
	if r.nodeHours() <= 0 || cluster.IsOwn(r.name) || strings.Contains(r.job, "+") {
		return nil
	}
	// Without steps, an mpirun may have started its ranks itself or through ssh.
	untold := cluster.Usage{User: r.user, Nodes: r.nodes, CPUs: r.cpus}
	if len(steps) == 0 {
		untold.NodeHours = r.nodeHours()
	}
	total := untold.NodeHours
	for _, step := range steps {
		switch {
		case slices.Contains(daemons, step.name):
			// Open MPI's step lacks the node that mpirun is on.
			hours := float64(r.nodes) * step.hours
			untold.NodeHours, untold.Parallel, total = untold.NodeHours+hours, true, total+hours
		case step.tasks > 1 && step.nodeHours() > 0 && !cluster.IsOwn(step.name):
			all = append(all, cluster.Usage{User: r.user, Nodes: step.nodes, Ranks: step.tasks, NodeHours: step.nodeHours()})
			total += step.nodeHours()
		}
	}
	if untold.NodeHours > 0 && untold.CPUs > 1 {
		all = append(all, untold)
	}
	// Steps that run side by side share their nodes.
	for i := range all {
		all[i].NodeHours *= min(1, r.nodeHours()/total)
	}
	return all
}
