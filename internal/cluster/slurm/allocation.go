package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

var errHeterogeneous = errors.New("the job is heterogeneous")

func (s Scheduler) get(variable string) string { return environ.Get(s.env, variable) }

func (s Scheduler) Allocation() cluster.Allocation {
	a := cluster.Allocation{InJob: s.get("SLURM_JOB_ID") != "", Name: s.get("SLURM_JOB_NAME"), Partition: s.get("SLURM_JOB_PARTITION"), Scheduler: cluster.Slurm}
	counts := perNode(cmp.Or(s.get("SLURM_TASKS_PER_NODE"), s.get("SLURM_NTASKS_PER_NODE")))
	tasks, _ := strconv.Atoi(s.get("SLURM_NTASKS")) // a job need not say
	switch {
	case s.get("SLURM_HET_SIZE") != "":
		a.Doubt = errHeterogeneous
	case len(counts) == 0:
		a.Layout.Ranks = tasks
	case s.get("SLURM_TASKS_PER_NODE") == "":
		a.Layout = tuning.Layout{Ranks: tasks, PPN: counts[0]}
	case tasks == 0 && s.get("SLURM_NTASKS_PER_NODE") == "" && slices.Max(counts) > 1:
		// Of whole nodes, mpirun takes every core and srun one.
	default:
		if a.Layout, a.Doubt = cluster.LayoutOf(counts); tasks > 0 && tasks != a.Layout.Ranks {
			a.Doubt = fmt.Errorf("the job has %d tasks, but slots for %d", tasks, a.Layout.Ranks)
			a.Layout.Ranks = tasks
		}
	}
	return a
}

// perNode reads a list like "32(x3),30". It is empty if it cannot.
func perNode(list string) (counts []int) {
	for item := range strings.SplitSeq(list, ",") {
		count, repeats := 0, 1
		_, _ = fmt.Sscanf(item, "%d(x%d)", &count, &repeats) // the repeats may be missing
		if count < 1 || count > cluster.MaxRanks || repeats < 1 || repeats > cluster.MaxNodes-len(counts) {
			return nil
		}
		counts = append(counts, slices.Repeat([]int{count}, repeats)...)
	}
	return counts
}

func (s Scheduler) Task() cluster.Task {
	tasks := s.get("SLURM_STEP_NUM_TASKS")
	task := cluster.Task{
		Shared: tasks != "" && tasks != "1", Heterogeneous: s.get("SLURM_HET_SIZE") != "",
		// One to a node, and unbound: nothing else marks Open MPI 4.1's daemons.
		StartsRanks: s.get("SLURM_CPU_BIND_TYPE") == "none" && tasks == s.get("SLURM_STEP_NUM_NODES") && s.get("SLURM_STEP_ID") != "",
	}
	if counts := perNode(s.get("SLURM_STEP_TASKS_PER_NODE")); tasks != "" && counts != nil {
		task.Layout, task.Doubt = cluster.LayoutOf(counts)
	} else {
		job := s.Allocation()
		task.Layout, task.Doubt = job.Layout, job.Doubt
	}
	task.Node, task.First = s.get("SLURM_NODEID"), s.get("SLURM_PROCID") == "0"
	task.Nodes, _ = strconv.Atoi(s.get("SLURM_STEP_NUM_NODES")) // a batch script has none
	task.NodeTasks = len(strings.FieldsFunc(s.get("SLURM_GTIDS"), func(r rune) bool { return r == ',' }))
	for _, variable := range []string{"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT"} {
		task.Step = append(task.Step, s.get(variable))
	}
	return task
}

func (Scheduler) Launcher() cluster.StepLauncher { return Srun{} }

func (s Scheduler) Hosts(ctx context.Context) ([]cluster.Host, error) {
	names, err := s.lines(ctx, "scontrol", "show", "hostnames", s.get("SLURM_JOB_NODELIST"))
	if err != nil {
		return nil, fmt.Errorf("cannot list the job's nodes: %w", err)
	}
	return s.withTasks(names), nil
}

func (s Scheduler) Granted() []cluster.Host {
	names, err := cluster.Expand(cmp.Or(s.get("SLURM_NODELIST"), s.get("SLURM_JOB_NODELIST")))
	if err != nil || len(names) == 0 || len(names) != len(perNode(s.get("SLURM_TASKS_PER_NODE"))) || s.get("SLURM_HET_SIZE") != "" {
		return nil
	}
	return s.withTasks(names)
}

func (s Scheduler) withTasks(names []string) []cluster.Host {
	hosts, counts := make([]cluster.Host, len(names)), perNode(s.get("SLURM_TASKS_PER_NODE"))
	for i, name := range names {
		if hosts[i].Name = name; i < len(counts) {
			hosts[i].Slots = counts[i]
		}
	}
	return hosts
}
