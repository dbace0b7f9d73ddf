package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/testbed"
)

func TestANightOutlastsAControllerThatFailsOnce(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	shims := t.TempDir()
	for name, first := range map[string]string{"sinfo": "--all", "sbatch": "--partition=batch", "scontrol": "show"} {
		path, err := exec.LookPath(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(shims, name), fmt.Appendf(nil, `#!/bin/sh
if [ "$1" = %s ] && mkdir "$0.failed" 2>/dev/null; then echo 'error: Unable to contact slurm controller (connect failure)' >&2; exit 1; fi
exec %s "$@"
`, first, path), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	u.env = append(u.env, "PATH="+shims+":"+filepath.Dir(program)+":"+os.Getenv("PATH"))
	u.configure("[partitions.batch]" + strings.Replace(briefSweep, "15s", "1m", 1))
	u.expect(0, u.command(program, "daemon", "--once"))
	if failed, _ := filepath.Glob(filepath.Join(shims, "*.failed")); len(failed) != 3 || u.jobCount() != 1 {
		t.Errorf("%d jobs, after the faults %v", u.jobCount(), failed)
	}
}

func TestAJobsTimeLimitLeavesRoomForFaultsAndRetests(t *testing.T) {
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	for config, want := range map[string]struct {
		limit  string
		budget float64
	}{
		"":                      {"--time=53", 2400}, // 1 + 4 * 0.5 + 1.25 * 40
		"launch_timeout = '2m'": {"--time=59", 2400},
		"max_node_hours = 1.2":  {"--time=18", 720},
		"max_node_hours = 0.2":  {"--time=3", 96}, // the room for faults gives way
	} {
		u.configure(config)
		e := decode[batch.Estimate](u, u.command(program, "sweep", "--partition", "batch", "--budget", "40m", "--dry-run", "--json"))
		if !slices.Contains(e.Args, want.limit) || e.BudgetSeconds != want.budget {
			t.Errorf("%q: a budget of %g s, with %v", config, e.BudgetSeconds, e.Args)
		}
	}
}
