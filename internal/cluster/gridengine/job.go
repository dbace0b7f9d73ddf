package gridengine

import (
	"context"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/retry"
)

// BatchCommand has a job refused that could never start, and forbids reruns.
func (Scheduler) BatchCommand(r cluster.Request) []string {
	return asking(r, "qsub", "-w", "e", "-r", "n", "-b", "n", "-S", "/bin/bash", "-wd", "/", "-o", "/dev/null", "-j", "y")
}

// A shell on the job's host reads the program's words.
func (Scheduler) InteractiveCommand(r cluster.Request, _ int, program []string) []string {
	return append(asking(r, "qrsh", "-now", "n", "-cwd"), shellescape.QuoteCommand(program))
}

// asking reserves slots as they come free, without which small jobs starve a wide one.
func asking(r cluster.Request, command ...string) []string {
	resources := fmt.Sprint("h_rt=", int(r.Limit.Seconds()))
	if r.Terms.Exclusive != "" {
		resources += "," + r.Terms.Exclusive + "=true"
	}
	return slices.Concat(command,
		[]string{"-q", r.Partition, "-pe", r.Terms.Environment, strconv.Itoa(r.Shape.Nodes * r.Terms.Slots), "-l", resources, "-R", "y", "-V"},
		cluster.Given("-P", r.Account, "-ar", r.Reservation), r.More, []string{"-N", r.Name})
}

func (s Scheduler) Submit(ctx context.Context, request cluster.Request, script string) error {
	_, err := s.Run(ctx, append(s.BatchCommand(request), script)...)
	if err != nil && strings.Contains(err.Error(), "can't connect to service") {
		return retry.Passing(err)
	}
	return cluster.Refused(err)
}

type listedJob struct {
	ID    int    `xml:"JB_job_number"`
	Name  string `xml:"JB_name"`
	State string `xml:"state"`
}

// Find knows no job that has ended.
func (s Scheduler) Find(ctx context.Context, name string) (newest cluster.Job, err error) {
	me, err := user.Current()
	if err != nil {
		return newest, err
	}
	listed, err := query[struct {
		Running []listedJob `xml:"queue_info>job_list"`
		Pending []listedJob `xml:"job_info>job_list"`
	}](ctx, s, "qstat", "-u", me.Username, "-s", "prs")
	for _, job := range slices.Concat(listed.Running, listed.Pending) {
		if job.Name == name && job.ID > newest.ID {
			newest = cluster.Job{ID: job.ID, Stage: stageOf(job.State), State: job.State}
		}
	}
	if newest.Stage == cluster.Hopeless {
		about, _ := s.Run(ctx, "qstat", "-j", strconv.Itoa(newest.ID)) // it only adds the reason
		_, reason, _ := strings.Cut(attribute(strings.Split(about, "\n"), "error reason"), ":")
		newest.Reason = strings.TrimSpace(reason)
	}
	return newest, err
}

func stageOf(state string) cluster.Stage {
	switch {
	case strings.Contains(state, "E"):
		return cluster.Hopeless
	case strings.Contains(state, "q"):
		return cluster.Waiting
	}
	return cluster.Running
}

func (s Scheduler) Cancel(ctx context.Context, name string) error {
	job, err := s.Find(ctx, name)
	if err == nil && !job.Ended() {
		_, err = s.Run(ctx, "qdel", strconv.Itoa(job.ID))
	}
	return err
}
