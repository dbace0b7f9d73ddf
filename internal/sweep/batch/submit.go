package batch

import (
	"context"
	"errors"
	"fmt"

	"switchpoint/internal/cluster/slurm"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

// NeedsSlurm reports whether a sweep has to be submitted, and refuses one that
// would measure a login node by accident. Named says that the user named the
// partition.
func NeedsSlurm(ctx context.Context, c config.Config, env []string, named bool) (bool, error) {
	isLocal := c.Partition == config.Local
	if c.Hostfile != "" || isLocal && (named || slurm.InJob(env)) || slurm.InJobOf(env, string(c.Partition)) {
		return false, nil
	}
	_, configured := c.Partitions[c.Partition]
	switch presence := slurm.NewClient(env).Ping(ctx); {
	case isLocal && presence == slurm.Answering:
		return false, usage.Mark(errors.New("this machine is part of a Slurm cluster: name the nodes to measure with --partition, " +
			"or give --partition local for this very machine"))
	case isLocal, presence == slurm.Absent && !configured && !slurm.InJob(env):
		return false, nil
	case presence != slurm.Answering:
		return false, fmt.Errorf("partition %q has no hostfile, and no Slurm controller answers: check 'scontrol ping'", c.Partition)
	}
	return true, nil
}
