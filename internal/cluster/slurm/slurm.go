// Package slurm asks Slurm about partitions and jobs, through its commands.
package slurm

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/proc"
)

// sites matches the variables of Slurm's that a site sets for all, and no job for itself.
var sites = regexp.MustCompile(`^SLURM_(CONF|MPI_TYPE=|PMI_|PMIX_(DIRECT|SAMEARCH|TIMEOUT|TMPDIR|FENCE)|JWT=)`)

var errNoController = errors.New("no Slurm controller answers: check 'scontrol ping'")

// A Scheduler is Slurm as a cluster.Scheduler.
type Scheduler struct{ env []string }

// New returns the Slurm that an environment points at.
func New(env []string) Scheduler { return Scheduler{env} }

func (Scheduler) Name() string { return cluster.Slurm }

// run runs a command as if from outside any job. A job that is submitted from another
// must not inherit its shape, and a user's defaults for squeue must not hide our jobs.
func (s Scheduler) run(ctx context.Context, command ...string) (string, error) {
	env := slices.DeleteFunc(slices.Clone(s.env), func(entry string) bool {
		prefix, _, _ := strings.Cut(entry, "_")
		return slices.Contains([]string{"SLURM", "SQUEUE", "SINFO", "SCANCEL", "SACCT"}, prefix) && !sites.MatchString(entry)
	})
	return proc.Output(ctx, env, command[0], command[1:]...)
}

func (s Scheduler) lines(ctx context.Context, command ...string) ([]string, error) {
	output, err := s.run(ctx, command...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

func (s Scheduler) Ping(ctx context.Context) (cluster.Presence, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.PingLimit)
	defer cancel()
	output, _ := s.run(ctx, "scontrol", "ping") // its exit code differs between versions
	switch {
	case strings.Contains(output, " is UP"):
		return cluster.Answering, nil
	case strings.Contains(output, " is DOWN") || ctx.Err() != nil:
		return cluster.Silent, errNoController
	}
	return cluster.Absent, errNoController
}
