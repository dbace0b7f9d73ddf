package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/internal/cluster"
	"switchpoint/internal/place"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/usage"
)

func newPlaceJobsCommand(a *cli) *cobra.Command {
	var p placing
	var simulate bool
	cmd := &cobra.Command{
		Use:   "jobs JOB...",
		Short: "Divide free nodes among jobs, so that each gets a compact part",
		Long: `Give each job whole nodes, map it there, and print its --nodelist. A job is a
rank count, a file of traffic, or the name of a profiled application.`,
		Example: "  switchpoint place jobs 64 halo.csv solver --topology torus:8x8x8x4 --nodelist 'n[0-99,200-350]'",
		Args:    cobra.RangeArgs(1, place.MostJobs),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, names []string) error {
		placer, simulation, err := p.placer(a, cmd)
		jobs := make([]place.Job, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			jobs[i], err = a.readJob(names[i])
		}
		if err != nil {
			return err
		}
		division, err := placer.Divide(jobs)
		if simulate && err == nil {
			err = division.Simulate(cmd.Context(), simulation, jobs)
		}
		if err != nil {
			return err
		}
		return show(a, division, terminal.Division)
	})
	p.flags(a, cmd)
	p.limitFlags(cmd)
	cmd.Flags().BoolVar(&simulate, "simulate", false, "time the jobs' traffic in SimGrid, against first-fit")
	return cmd
}

func (a *cli) readJob(name string) (job place.Job, err error) {
	job.Name = name
	if ranks, err := strconv.Atoi(name); err == nil && (ranks < 1 || ranks > cluster.MaxRanks) {
		return job, usage.Mark(fmt.Errorf("bad rank count %d: give one from 1 to %d", ranks, cluster.MaxRanks))
	} else if job.Ranks = ranks; err == nil {
		return job, nil
	}
	if info, missing := os.Stat(name); missing == nil && info.Mode()&0o111 == 0 || strings.Contains(name, "/") || filepath.Ext(name) == ".csv" {
		job.Traffic, err = a.traffic(name, "", 0)
	} else {
		job.Traffic, err = a.traffic("", name, 0)
	}
	return job, err
}
