// Package slurm asks Slurm about partitions and jobs, through its commands.
package slurm

import (
	"context"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/sys/proc"
)

// pingLimit keeps a sweep of a workstation from waiting for a cluster.
const pingLimit = 15 * time.Second

// A Client runs Slurm's commands as if from outside any job.
type Client struct{ env []string }

// NewClient returns a client for the cluster that an environment points at.
// A job that is submitted from another must not inherit its shape, and a user's
// defaults for squeue must not hide our jobs.
func NewClient(env []string) Client {
	return Client{slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		prefix, rest, _ := strings.Cut(entry, "_")
		return slices.Contains([]string{"SLURM", "SQUEUE", "SINFO", "SCANCEL"}, prefix) && !strings.HasPrefix(rest, "CONF")
	})}
}

func (c Client) lines(ctx context.Context, name string, args ...string) ([]string, error) {
	output, err := proc.Output(ctx, c.env, name, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

// A Presence is what there is of Slurm on this machine.
type Presence int

// The presences.
const (
	Absent Presence = iota // not installed, or not set up
	Silent
	Answering
)

// Ping looks for a controller.
func (c Client) Ping(ctx context.Context) Presence {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	output, _ := proc.Output(ctx, c.env, "scontrol", "ping") // its exit code differs between versions
	switch {
	case strings.Contains(output, " is UP"):
		return Answering
	case strings.Contains(output, " is DOWN") || ctx.Err() != nil:
		return Silent
	}
	return Absent
}
