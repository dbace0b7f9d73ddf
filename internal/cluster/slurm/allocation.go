package slurm

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
)

func (s Scheduler) get(variable string) string { return environ.Get(s.env, variable) }

func (s Scheduler) Allocation() cluster.Allocation {
	a := cluster.Allocation{InJob: s.get("SLURM_JOB_ID") != "", Partition: s.get("SLURM_JOB_PARTITION")}
	// A variable that is not set leaves its number unknown. A list such as
	// "32(x3),30" starts with the fullest node.
	_, _ = fmt.Sscanf(s.get("SLURM_NTASKS"), "%d", &a.Layout.Ranks)
	if a.Layout.Ranks > 0 {
		_, _ = fmt.Sscanf(cmp.Or(s.get("SLURM_NTASKS_PER_NODE"), s.get("SLURM_TASKS_PER_NODE")), "%d", &a.Layout.PPN)
	}
	return a
}

func (s Scheduler) Task() cluster.Task {
	tasks := s.get("SLURM_STEP_NUM_TASKS")
	task := cluster.Task{
		Shared: tasks != "" && tasks != "1", Heterogeneous: s.get("SLURM_HET_SIZE") != "",
		// One to a node, and unbound: nothing else marks Open MPI 4.1's daemons.
		StartsRanks: s.get("SLURM_CPU_BIND_TYPE") == "none" && tasks == s.get("SLURM_STEP_NUM_NODES") && s.get("SLURM_STEP_ID") != "",
	}
	if _, err := fmt.Sscanf(tasks+" "+s.get("SLURM_STEP_TASKS_PER_NODE"), "%d %d", &task.Layout.Ranks, &task.Layout.PPN); err != nil {
		task.Layout = s.Allocation().Layout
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
	hosts := make([]cluster.Host, len(names))
	for i, name := range names {
		hosts[i].Name = name
	}
	// The list reads like "32(x3),30".
	rest := hosts
	for item := range strings.SplitSeq(s.get("SLURM_TASKS_PER_NODE"), ",") {
		tasks, repeats := 0, 1
		_, _ = fmt.Sscanf(item, "%d(x%d)", &tasks, &repeats)
		for ; repeats > 0 && len(rest) > 0; repeats, rest = repeats-1, rest[1:] {
			rest[0].Slots = tasks
		}
	}
	return hosts, nil
}
