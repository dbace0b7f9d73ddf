package pbs

import (
	"cmp"
	"context"
	"fmt"
	"os/user"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/cluster"
)

func (Scheduler) BatchCommand(r cluster.Request) []string {
	return asking(r, "qsub", "-r", "n", "-S", "/bin/bash", "-j", "oe", "-o", "/dev/null")
}

func (Scheduler) InteractiveCommand(r cluster.Request, _ int, program []string) []string {
	return append(asking(r, "qsub", "-I"), "--", "/bin/sh", "-c", `cd "$PBS_O_WORKDIR" && exec `+shellescape.QuoteCommand(program))
}

// A reservation is a queue of its own.
func asking(r cluster.Request, command ...string) []string {
	minutes := int(r.Limit.Minutes())
	return slices.Concat(command, []string{
		"-q", cmp.Or(r.Reservation, r.Partition), "-l", fmt.Sprintf("select=%d:ncpus=%d:mpiprocs=%[2]d", r.Shape.Nodes, r.Shape.Cores),
		"-l", "place=scatter:exclhost", "-l", fmt.Sprintf("walltime=%02d:%02d:00", minutes/60, minutes%60), "-V",
	}, cluster.Given("-A", r.Account), r.More, []string{"-N", r.Name})
}

func (s Scheduler) Submit(ctx context.Context, request cluster.Request, script string) error {
	_, err := s.Run(ctx, append(s.BatchCommand(request), script)...)
	return cluster.Refused(err)
}

// named returns the full ids of this user's jobs that have not ended.
func (s Scheduler) named(ctx context.Context, name string) ([]string, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	ids, err := s.Run(ctx, "qselect", "-N", name, "-u", me.Username)
	return strings.Fields(ids), err
}

type job struct {
	State   string `json:"job_state"`
	Comment string
}

// Find knows no job that has ended, since a server need not keep their history.
func (s Scheduler) Find(ctx context.Context, name string) (newest cluster.Job, err error) {
	ids, err := s.named(ctx, name)
	if err != nil || len(ids) == 0 {
		return newest, err
	}
	answer, err := query[struct{ Jobs map[string]job }](ctx, s, append([]string{"qstat", "-f", "-F", "json"}, ids...)...)
	for id, j := range answer.Jobs {
		found := cluster.Job{Stage: j.stage(), State: j.State}
		if _, _ = fmt.Sscanf(id, "%d", &found.ID); found.ID > newest.ID { // the server's name follows
			if newest = found; found.Stage != cluster.Running {
				newest.Reason = j.Comment
			}
		}
	}
	return newest, err
}

func (j job) stage() cluster.Stage {
	switch {
	case !strings.ContainsAny(j.State, "QHWT"):
		return cluster.Running
	// The first is said of nodes that are down too, and the second of a job that failed to start too often.
	case strings.HasPrefix(j.Comment, "Can Never Run"), j.State == "H":
		return cluster.Blocked
	}
	return cluster.Waiting
}

func (s Scheduler) Cancel(ctx context.Context, name string) error {
	ids, err := s.named(ctx, name)
	if err == nil && len(ids) > 0 {
		_, err = s.Run(ctx, append([]string{"qdel"}, ids...)...)
	}
	return err
}
