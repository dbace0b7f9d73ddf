// Package proc runs child processes that end when they should: at their time
// limit, on an interrupt, and when this process is killed.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// toolLimit is for compilers and query tools, which may start slowly from
	// a busy shared file system.
	toolLimit = 2 * time.Minute
	// grace lets a launcher take its ranks down before it is killed itself.
	grace = 3 * time.Second
	// tailBytes of a child's messages are kept to explain its failure.
	tailBytes   = 16 << 10
	quotedLines = 12
)

// Command returns a command that is asked to stop when ctx ends, and killed if
// it does not. It has its own process group, so Ctrl-C reaches it only once.
func Command(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace
	return cmd
}

// Run runs a command from Command, then kills what it left in its group.
func Run(cmd *exec.Cmd) error {
	err := cmd.Run()
	killGroup(cmd)
	return err
}

func killGroup(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is usually gone
	}
}

// Output runs a short-lived tool and returns what it printed.
func Output(ctx context.Context, env []string, name string, args ...string) (string, error) {
	return Filter(ctx, env, nil, name, args...)
}

// Filter is Output for a tool that reads its standard input.
func Filter(ctx context.Context, env []string, input io.Reader, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
	defer cancel()
	var stdout bytes.Buffer
	var stderr Tail
	cmd := Command(ctx, env, name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &stdout, &stderr
	if err := Run(cmd); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return stdout.String(), fmt.Errorf("%s: %w%s", name, err, Quote(stderr.String()))
	}
	return stdout.String(), nil
}

// A Tail keeps the end of what is written to it.
type Tail struct{ text []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

func (t *Tail) String() string { return string(t.text) }

// LastLines returns as much of the end as Quote shows.
func (t *Tail) LastLines() string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(t.String())), isBlank)
	return strings.Join(lines[max(0, len(lines)-quotedLines):], "")
}

func isBlank(line string) bool { return strings.Trim(line, "- \t\r\n\x00") == "" }

// Quote sets the start of a child's messages under an error of ours.
func Quote(messages string) string {
	var quoted []string
	for line := range strings.Lines(messages) {
		if !isBlank(line) && len(quoted) < quotedLines {
			quoted = append(quoted, "\n  | "+strings.TrimRight(line, " \r\n"))
		}
	}
	return strings.Join(quoted, "")
}
