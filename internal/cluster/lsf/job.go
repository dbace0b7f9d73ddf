package lsf

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/proc"
)

func (Scheduler) BatchCommand(r cluster.Request) []string {
	return asking(r, "bsub", "-rn", "-cwd", "/", "-o", "/dev/null")
}

// A shell on the job's host reads the program's words.
func (Scheduler) InteractiveCommand(r cluster.Request, _ int, program []string) []string {
	return append(asking(r, "bsub", "-I"), shellescape.QuoteCommand(program))
}

func asking(r cluster.Request, command ...string) []string {
	return slices.Concat(command, []string{
		"-q", r.Partition, "-n", strconv.Itoa(r.Shape.Nodes * r.Shape.Cores), "-R", fmt.Sprintf("span[ptile=%d]", r.Shape.Cores),
		"-x", "-W", strconv.Itoa(int(r.Limit.Minutes())),
	}, cluster.Given("-P", r.Account, "-sla", r.QOS, "-U", r.Reservation), r.More, []string{"-J", r.Name})
}

// Submit gives bsub the script's text, since a shell would read its path.
func (s Scheduler) Submit(ctx context.Context, request cluster.Request, script string) error {
	text, err := os.Open(script)
	if err != nil {
		return err
	}
	defer text.Close()
	command := s.BatchCommand(request)
	_, err = proc.Filter(ctx, s.Env, text, command[0], command[1:]...)
	return cluster.Refused(err)
}

func (s Scheduler) Find(ctx context.Context, name string) (newest cluster.Job, err error) {
	rows, err := s.table(ctx, "bjobs", "jobid stat exit_reason", "-a", "-J", name)
	if err != nil && strings.Contains(err.Error(), "is not found") {
		return newest, nil
	}
	for _, row := range rows {
		if id, _ := strconv.Atoi(row[0]); id > newest.ID {
			newest = cluster.Job{ID: id, State: row[1], Reason: strings.TrimPrefix(row[2], "-")}
			newest.Stage = stageOf(newest.State, newest.Reason)
		}
	}
	return newest, err
}

// A job that LSF ended has a reason for that.
func stageOf(state, reason string) cluster.Stage {
	switch {
	case state == "PEND", state == "PSUSP", state == "WAIT":
		return cluster.Waiting
	case state == "DONE":
		return cluster.Succeeded
	case state == "EXIT" && reason == "":
		return cluster.Failed
	case state == "EXIT", state == "ZOMBI":
		return cluster.Stopped
	}
	return cluster.Running
}

func (s Scheduler) Cancel(ctx context.Context, name string) error {
	job, err := s.Find(ctx, name)
	if err == nil && !job.Ended() {
		_, err = s.Run(ctx, "bkill", strconv.Itoa(job.ID))
	}
	return err
}
