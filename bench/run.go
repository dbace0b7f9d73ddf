package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/sys/proc"
)

// exitLimit is how long a launcher may take to leave after the last trial.
const exitLimit = 10 * time.Second

// ErrSeparateJobs says that the ranks started without knowing of each other.
var ErrSeparateJobs = errors.New("the launcher started separate one-rank jobs")

// A Job is one launch to be made.
type Job struct {
	// Command is the launcher with its arguments, and then the program.
	Command []string
	Env     []string
	// Folder is scratch space that rank 0 can read.
	Folder string
	Ranks  int
	Trials []Trial
	// Replay is for the trials of Replayed.
	Replay Replay
	// Variant returns the control variables that force a candidate, as
	// "name=value,...", or "@" and what a preloaded chooser is to force, or nothing if the
	// launch's own settings force it. It is only asked about those that are not the default.
	Variant func(collectives.Op, collectives.Candidate) string
	// StartLimit is how long the ranks may take to start.
	StartLimit time.Duration
	// StopAfter is the time after which no further trial is begun.
	StopAfter time.Duration
}

// Run makes a launch. A hang or a crash is part of the result, not an error.
func Run(ctx context.Context, job Job) (Launch, error) {
	start := time.Now()
	plan := filepath.Join(job.Folder, "plan")
	if err := os.WriteFile(plan, job.plan(), 0o644); err != nil {
		return Launch{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	patience := time.AfterFunc(job.StartLimit, stop)
	defer patience.Stop()

	var stderr proc.Messages
	output := &outputReader{trials: job.Trials, expect: func(limit time.Duration) { patience.Reset(limit) }}
	args := slices.Concat(job.Command[1:], []string{plan, seconds(job.StopAfter), seconds(job.lifetime())})
	cmd := proc.Command(running, job.Env, job.Command[0], args...)
	cmd.Stdout, cmd.Stderr = output, &stderr
	err := proc.Run(cmd)

	launch := output.launch
	launch.Duration = time.Since(start)
	launch.Overhead = launch.Duration
	for _, sample := range launch.Samples {
		launch.Overhead -= sample.Wall
	}
	switch {
	case ctx.Err() != nil:
		return Launch{}, context.Cause(ctx)
	case cmd.Process == nil:
		return Launch{}, err
	case output.err != nil:
		return Launch{}, output.err
	case !output.ready:
		launch.Ranks = nil
	case len(launch.Ranks) != job.Ranks || output.worldSize != job.Ranks:
		return Launch{}, ErrSeparateJobs
	}
	launch.Messages = stderr.String() + output.chatter.String()
	if !output.ended {
		launch.Failure = Crashed
		if running.Err() != nil {
			launch.Failure = Hung
		}
	}
	return launch, nil
}

func (job Job) plan() []byte {
	plan := bytes.NewBuffer(job.Replay.text())
	for _, t := range job.Trials {
		variant := "-"
		if !t.Candidate.IsDefault() {
			variant = cmp.Or(job.Variant(t.Op, t.Candidate), variant)
		}
		fmt.Fprintln(plan, t.Task, cmp.Or(t.Op, "-"), t.Bytes, t.Peer, uint(t.Quirks), seconds(t.Slice), variant)
	}
	return plan.Bytes()
}

// lifetime is the longest that a rank can have a reason to live.
func (job Job) lifetime() time.Duration {
	var slowest time.Duration
	for _, trial := range job.Trials {
		slowest = max(slowest, trial.Limit)
	}
	return job.StartLimit + job.StopAfter + slowest + exitLimit
}

func seconds(d time.Duration) string { return fmt.Sprint(d.Seconds()) }
