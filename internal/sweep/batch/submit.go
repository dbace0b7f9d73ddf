package batch

import (
	"context"
	"fmt"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

// MustSubmit reports whether a sweep has to be submitted, and refuses one that
// would measure a login node by accident. Named says that the user named the
// partition.
func MustSubmit(ctx context.Context, c config.Config, env []string, named bool) (bool, error) {
	scheduler := schedulers.For(env)
	job, isLocal := scheduler.Allocation(), c.Partition == config.Local
	if c.Hostfile != "" || isLocal && (named || job.InJob) || job.InJob && job.Partition == string(c.Partition) {
		return false, nil
	}
	_, configured := c.Partitions[c.Partition]
	switch presence, silence := scheduler.Ping(ctx); {
	case isLocal && presence == cluster.Answering:
		return false, usage.Mark(fmt.Errorf("this machine is part of a %s cluster: name the nodes to measure with --partition, "+
			"or give --partition local for this very machine", scheduler.Name()))
	case isLocal, presence == cluster.Absent && !configured && !job.InJob:
		return false, nil
	case silence != nil:
		return false, fmt.Errorf("partition %q has no hostfile, and %w", c.Partition, silence)
	}
	return true, nil
}
