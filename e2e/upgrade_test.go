package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/store"
)

const firstRelease = "ae2efe9"

// released builds the program as it was at a commit.
func (u *user) released(commit string) string {
	u.Helper()
	if _, err := os.Stat(filepath.Join(testbed.Root(), ".git")); err != nil {
		u.Skip("an earlier release is built from the repository's history")
	}
	folder := u.TempDir()
	u.expect(0, u.command("sh", "-ec", `git -C "$0" archive "$1" | tar -x -C "$2"; cd "$2"; go build -o switchpoint ./cmd/switchpoint`, testbed.Root(), commit, folder))
	return filepath.Join(folder, "switchpoint")
}

// Nodes are upgraded one by one, so jobs ask through both programs meanwhile.
func TestJobsAreServedWhileAHomeIsUpgraded(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	old := u.released(firstRelease)
	hostfile := u.onHosts(4, "100mbit")
	sweep := func(program, collectives string) {
		u.expect(0, u.command(program, "sweep", "--mpirun", u.library.Mpirun, "--hostfile", hostfile, "--ranks", "4", "--ppn", "1",
			"--collectives", collectives, "--sizes", "32KiB:256KiB", "--budget", "60s"))
	}
	sweep(old, "alltoall")
	first := decode[[]store.Sweep](u, u.command(old, "history", "--json"))[0].ID

	upgrading, done := context.WithCancel(t.Context())
	defer done()
	var jobs errgroup.Group
	for _, asking := range []string{old, program} {
		jobs.Go(func() error {
			for upgrading.Err() == nil {
				output, err := proc.Output(t.Context(), u.env, "sh", "-ec", `sleep 0.3; "$@"`, "sh", asking, "env", "--mpirun", u.library.Mpirun, "--ranks", "4", "--ppn", "1", "--require")
				if err != nil || !strings.Contains(output, "OMPI_MCA_") {
					return errors.Join(fmt.Errorf("%s served %q", asking, output), err)
				}
			}
			return nil
		})
	}
	u.expect(0, u.command(program, "backup", filepath.Join(t.TempDir(), "before.db")))
	u.expect(0, u.switchpoint("doctor", "--repair"))
	sweep(program, "alltoall,allgather")
	u.expect(0, u.command(program, "report", first))
	u.expect(0, u.command(program, "pin", first))
	done()
	if err := jobs.Wait(); err != nil {
		t.Error(err)
	}
	if sweeps := decode[[]store.Sweep](u, u.switchpoint("history", "--json")); len(sweeps) != 2 || sweeps[1].ID != first {
		t.Errorf("the history has %+v", sweeps)
	}
	if got := u.expect(0, u.switchpoint("env", "--ranks", "4", "--ppn", "1", "--require")); !strings.Contains(got, first) {
		t.Errorf("the release's tuning is pinned, and jobs get %s", got)
	}
}
