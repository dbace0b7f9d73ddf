package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"switchpoint/internal/control"
	"switchpoint/internal/jobs"
	"switchpoint/internal/slurm"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
)

// allocate becomes a salloc that runs this very command on a layout's nodes.
func (a *app) allocate(layout tuning.Layout, budget time.Duration) error {
	if slurm.InJob(a.env) {
		return usage.Mark(fmt.Errorf("this job is not on the partition %q: run this from outside it, or leave out --partition", a.config.Partition))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := slices.Concat(jobs.Salloc(a.config, layout, budget), []string{self}, a.args)
	a.log.Infof("asking Slurm for %d node(s) of %s", layout.Nodes(), a.config.Partition)
	return become(command, a.env)
}

// keep follows the posting of a result. From a job it goes only as far as the inbox.
func (a *app) keep(ctx context.Context, posting error) error {
	if posting != nil {
		return fmt.Errorf("the result was not stored: %w", control.WithRemedy(posting))
	} else if slurm.InJob(a.env) {
		return nil
	}
	return a.writing(ctx, func(control.Desk) error { return nil })
}
