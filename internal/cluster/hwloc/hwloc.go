// Package hwloc asks hwloc's tools about this node.
package hwloc

import (
	"context"
	"fmt"
	"os/exec"

	"switchpoint/internal/sys/proc"
)

func run(ctx context.Context, env []string, name string, args ...string) (string, error) {
	if _, err := exec.LookPath(name); err != nil {
		return "", fmt.Errorf("%s is not installed: install hwloc (on Debian, hwloc-nox)", name)
	}
	return proc.Output(ctx, env, name, args...)
}

// XML returns the node's topology.
func XML(ctx context.Context, env []string) (string, error) {
	return run(ctx, env, "lstopo-no-graphics", "--no-io", "--of", "xml", "-")
}
