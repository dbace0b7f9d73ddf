package slurm

import (
	"context"
	"fmt"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/environ"
)

// InJob reports whether an environment is that of an allocation.
func InJob(env []string) bool { return environ.Get(env, "SLURM_JOB_ID") != "" }

// InJobOf reports whether an environment is that of an allocation on a partition.
func InJobOf(env []string, partition string) bool {
	return InJob(env) && environ.Get(env, "SLURM_JOB_PARTITION") == partition
}

// Hosts returns the allocation's nodes, with as many slots as they have tasks.
func Hosts(ctx context.Context, env []string) ([]cluster.Host, error) {
	names, err := NewClient(env).lines(ctx, "scontrol", "show", "hostnames", environ.Get(env, "SLURM_JOB_NODELIST"))
	if err != nil {
		return nil, fmt.Errorf("cannot list the job's nodes: %w", err)
	}
	hosts := make([]cluster.Host, len(names))
	for i, name := range names {
		hosts[i].Name = name
	}
	// The list reads like "32(x3),30".
	rest := hosts
	for item := range strings.SplitSeq(environ.Get(env, "SLURM_TASKS_PER_NODE"), ",") {
		tasks, repeats := 0, 1
		_, _ = fmt.Sscanf(item, "%d(x%d)", &tasks, &repeats)
		for ; repeats > 0 && len(rest) > 0; repeats, rest = repeats-1, rest[1:] {
			rest[0].Slots = tasks
		}
	}
	return hosts, nil
}

// Srun returns the command that starts ranks within an allocation, up to the
// program. An empty plugin is the site's default.
func Srun(placement mpi.Placement, plugin string) []string {
	var names []string
	ranks, ppn := 0, placement.Hosts[0].Slots
	for _, host := range placement.Hosts {
		names, ranks = append(names, host.Name), ranks+host.Slots
	}
	command := []string{
		"srun", "--nodelist=" + strings.Join(names, ","), fmt.Sprint("--nodes=", len(names)), fmt.Sprint("--ntasks=", ranks),
		fmt.Sprint("--ntasks-per-node=", ppn), "--export=ALL", "--overlap", "--kill-on-bad-exit=1",
	}
	if ranks < ppn*len(names) {
		// Slurm would even the nodes out, where a layout fills them one by one.
		command = append(command, fmt.Sprint("--distribution=plane=", ppn))
	}
	if plugin != "" {
		command = append(command, "--mpi="+plugin)
	}
	if placement.Unbound || placement.Oversubscribed {
		command = append(command, "--cpu-bind=none", "--overcommit")
	}
	return command
}
