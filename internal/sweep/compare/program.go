package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// A Program is a user's command, and how to read its speed.
type Program struct {
	Command []string
	// Directory is empty for the current one.
	Directory string
	// Reset is a shell command that runs, untimed, before each run.
	Reset string
	// Metric picks the figure from the output. Nil takes the wall time.
	Metric         *regexp.Regexp
	HigherIsBetter bool
	// Timeout is each run's.
	Timeout time.Duration
	// WarmUps are pairs that are not counted.
	WarmUps int
	// Insist runs the fewest pairs even if the budget has no room for them.
	Insist bool
}

// Program compares on a user's program.
func (j Job) Program(ctx context.Context, p Program) (tuning.Comparison, error) {
	began := time.Now()
	j.Name = cmp.Or(j.Name, p.Name())
	c, sides, err := j.begin()
	if err != nil {
		return c, err
	}
	if c.Command, c.HigherIsBetter = p.Command, p.HigherIsBetter; p.Metric != nil {
		c.Metric = p.Metric.String()
	}
	var figures [2][]float64
	c.Finding, err = pairing{
		warmUps: p.WarmUps, insist: p.Insist, budget: j.Budget, precision: j.Precision, random: rand.New(rand.NewPCG(rand.Uint64(), 0)),
		spent: func() time.Duration { return time.Since(began) },
		run: func(i int) (float64, error) {
			j.Progress(sweep.Step{Layout: c.Layout, Phase: tuner.Compare, Spent: time.Since(began), Budget: j.Budget})
			figure, err := p.run(ctx, sides[i].env)
			if figures[i] = append(figures[i], figure); p.HigherIsBetter {
				figure = 1 / figure
			}
			return figure, err
		},
	}.measure()
	if c.Seconds = time.Since(began).Seconds(); c.Gain != nil {
		c.Baseline.Figures, c.Tuned.Figures = figures[0][p.WarmUps:], figures[1][p.WarmUps:]
	}
	return c, err
}

// Name guesses which word of the command is the program.
func (p Program) Name() string {
	args, isLauncher := libraries.Program(p.Command, "") // a partition may be called test
	if !isLauncher {
		args = p.Command[1:]
	}
	for _, word := range args {
		if _, err := exec.LookPath(word); err == nil {
			return filepath.Base(word)
		}
	}
	return filepath.Base(p.Command[0])
}

func (p Program) run(ctx context.Context, env []string) (float64, error) {
	if p.Reset != "" {
		if err := p.execute(ctx, env, "the reset command", []string{"sh", "-c", p.Reset}, io.Discard); err != nil {
			return 0, err
		}
	}
	picker, start := &picker{metric: p.Metric}, time.Now()
	if err := p.execute(ctx, env, "the command", p.Command, picker); err != nil || p.Metric == nil {
		return time.Since(start).Seconds(), err
	}
	return picker.figure()
}

func (p Program) execute(ctx context.Context, env []string, what string, command []string, output io.Writer) error {
	limited, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	var tail proc.Tail
	cmd := proc.Command(limited, env, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout = p.Directory, io.MultiWriter(output, &tail)
	cmd.Stderr = cmd.Stdout
	switch err := proc.Run(cmd); {
	case ctx.Err() != nil:
		return errors.New("interrupted, and nothing was stored")
	case err == nil:
		return nil
	case limited.Err() != nil:
		return failure{fmt.Errorf("%s timed out after %s", what, p.Timeout)}
	default:
		return failure{fmt.Errorf("%s failed (%w)%s", what, err, proc.Quote(tail.LastLines()))}
	}
}
