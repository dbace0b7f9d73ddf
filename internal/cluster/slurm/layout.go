package slurm

import (
	"cmp"
	"fmt"

	"switchpoint/internal/tuning"
)

// JobLayout returns what Slurm's variables say of the current job's layout.
func JobLayout(getenv func(string) string) tuning.Layout {
	var layout tuning.Layout
	// A variable that is not set leaves its number unknown. A list such as
	// "32(x3),30" starts with the fullest node.
	ranks, ppn := getenv("SLURM_NTASKS"), cmp.Or(getenv("SLURM_NTASKS_PER_NODE"), getenv("SLURM_TASKS_PER_NODE"))
	_, _ = fmt.Sscanf(ranks, "%d", &layout.Ranks)
	if layout.Ranks > 0 {
		_, _ = fmt.Sscanf(ppn, "%d", &layout.PPN)
	}
	return layout
}

// TaskLayout returns the layout of the step that a task belongs to. A batch
// script's is its job's.
func TaskLayout(getenv func(string) string) tuning.Layout {
	var layout tuning.Layout
	if _, err := fmt.Sscanf(getenv("SLURM_STEP_NUM_TASKS")+" "+getenv("SLURM_STEP_TASKS_PER_NODE"), "%d %d", &layout.Ranks, &layout.PPN); err != nil {
		return JobLayout(getenv)
	}
	return layout
}

// MayStartRanks reports whether a task looks like an mpirun's daemon: one to a
// node, and unbound. Its ranks must keep what mpirun has, like those that mpirun
// starts itself. Nothing else marks Open MPI 4.1's daemons.
func MayStartRanks(getenv func(string) string) bool {
	return getenv("SLURM_CPU_BIND_TYPE") == "none" && getenv("SLURM_STEP_NUM_TASKS") == getenv("SLURM_STEP_NUM_NODES") && getenv("SLURM_STEP_ID") != ""
}

// Step returns what tells a task's step from all others, and whether it has other tasks.
func Step(getenv func(string) string) (names []string, isShared bool) {
	for _, variable := range []string{"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT"} {
		names = append(names, getenv(variable))
	}
	return names, getenv("SLURM_STEP_NUM_TASKS") != "" && getenv("SLURM_STEP_NUM_TASKS") != "1"
}
