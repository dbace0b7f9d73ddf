package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

func (a *cli) allocation() cluster.Allocation { return schedulers.For(a.env).Allocation() }

// allocate becomes an interactive job that runs this very command on a layout's nodes.
func (a *cli) allocate(ctx context.Context, layout tuning.Layout, budget time.Duration) error {
	if a.allocation().InJob {
		return usage.Mark(fmt.Errorf("this job is not on the partition %q: run this from outside it, or leave out --partition", a.config.Partition))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scheduler := schedulers.For(a.env)
	request, err := batch.Dispatcher{Job: a.job()}.Whole(ctx, layout, budget)
	if err != nil {
		return err
	}
	command := scheduler.InteractiveCommand(request, layout.Ranks, append([]string{self}, a.args...))
	a.log.Infof("asking %s for %d node(s) of %s", scheduler.Name(), layout.Nodes(), a.config.Partition)
	return become(command, a.env)
}

// keep follows the posting of a result. From a job it goes only as far as the inbox.
func (a *cli) keep(ctx context.Context, posting error) error {
	if posting != nil {
		return fmt.Errorf("the result was not stored: %w", site.WithRemedy(posting))
	} else if a.allocation().InJob {
		return nil
	}
	return a.writing(ctx, func(site.Publisher) error { return nil })
}
