// Package trial starts a library with a rules file, to confirm what reading the file has shown.
package trial

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
)

//go:embed src
var sources embed.FS

const ranks, limit = 2, 30 * time.Second

// Start runs two ranks on this machine under some rules, and returns what went wrong. An error says that nothing was learned.
func Start(ctx context.Context, library libraries.Library, tools mpi.Tools, text string) ([]mpi.Finding, error) {
	if library.Describe().NoLauncher {
		return nil, errors.New("it has no mpirun")
	}
	folder, err := os.MkdirTemp("", "switchpoint-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	compiler, errCompiler := library.Compiler(ctx, tools)
	files, errFiles := cc.Read(sources, "src")
	command, errCommand := library.Command(cluster.Placement{Hosts: []cluster.Host{{Name: "localhost", Slots: ranks}}, Oversubscribed: true}, folder)
	// The original may be a pipe.
	path := filepath.Join(folder, "rules")
	if err := errors.Join(errCompiler, errFiles, errCommand, os.WriteFile(path, []byte(text), 0o644)); err != nil {
		return nil, err
	}
	program, err := compiler.Build(ctx, folder, "calls", files)
	if err != nil {
		return nil, err
	}
	run := func(env []string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		var printed proc.Messages
		cmd := proc.Command(ctx, env, command[0], append(slices.Clone(command[1:]), program)...)
		cmd.Stdout, cmd.Stderr, cmd.Dir = &printed, &printed, folder
		err := proc.Run(cmd)
		return printed.String(), errors.Join(err, ctx.Err())
	}
	env, variables := tools.Env, library.Loading(path, text)
	for _, v := range variables {
		env = environ.Set(env, v.Name, v.Value)
	}
	printed, failure := run(env)
	if failure != nil {
		if printed, err := run(tools.Env); err != nil {
			return nil, fmt.Errorf("it fails without the file too: %w%s", err, proc.Quote(printed))
		}
		return []mpi.Finding{{Line: 1, Severity: mpi.Fault, Problem: "two ranks were started with this file, and failed", Effect: "says:" + proc.Quote(printed)}}, nil
	}
	var findings []mpi.Finding
	for _, v := range variables {
		for line := range strings.Lines(printed) {
			if strings.Contains(line, v.Name) {
				at := 1 + strings.Count(text[:max(strings.Index(text, v.Name), 0)], "\n")
				findings = append(findings, mpi.Finding{Line: at, Severity: mpi.Fault, Problem: v.Name + " is refused", Effect: fmt.Sprintf("says %q", strings.TrimSpace(line))})
				break
			}
		}
	}
	return findings, nil
}
