package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"switchpoint/internal/cluster/slurm"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// allocate becomes a salloc that runs this very command on a layout's nodes.
func (a *cli) allocate(layout tuning.Layout, budget time.Duration) error {
	if slurm.InJob(a.env) {
		return usage.Mark(fmt.Errorf("this job is not on the partition %q: run this from outside it, or leave out --partition", a.config.Partition))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := slices.Concat(batch.Salloc(a.config, layout, budget), []string{self}, a.args)
	a.log.Infof("asking Slurm for %d node(s) of %s", layout.Nodes(), a.config.Partition)
	return become(command, a.env)
}

// keep follows the posting of a result. From a job it goes only as far as the inbox.
func (a *cli) keep(ctx context.Context, posting error) error {
	if posting != nil {
		return fmt.Errorf("the result was not stored: %w", site.WithRemedy(posting))
	} else if slurm.InJob(a.env) {
		return nil
	}
	return a.writing(ctx, func(site.Publisher) error { return nil })
}
