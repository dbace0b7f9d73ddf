package testbed

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"switchpoint/internal/sys/proc"
)

// A Cluster is a Slurm of its own, with the partitions batch (n1 to n4) and debug (n1, n2).
type Cluster struct {
	// Prefix runs the command that follows it on the login node, and Env points it at Slurm.
	Prefix, Env []string
	// TaskProlog is a script that a test may replace.
	TaskProlog string
}

// Open MPI 5 refuses to run with only the loopback interface.
const loginNode = `PATH=$PATH:/usr/sbin:/sbin
hostname localhost
ip link set lo up
ip link add d0 up type veth peer name d1
ip link set d1 up
ip address add 10.78.0.1/24 dev d0
"$0" up "$1"
exec sleep infinity`

// NewCluster starts a cluster in a network of its own, for the length of a test. The variables are the script's.
func NewCluster(t testing.TB, variables ...string) Cluster {
	t.Helper()
	return newCluster(t, append(os.Environ(), variables...))
}

// NewAccountingCluster is NewCluster with slurmdbd, which takes some seconds more.
func NewAccountingCluster(t testing.TB) Cluster {
	t.Helper()
	Need(t, "/usr/sbin/slurmdbd")
	Need(t, "/usr/sbin/mariadbd")
	return newCluster(t, append(os.Environ(), "SLURM_BED_ACCOUNTING=1"))
}

func newCluster(t testing.TB, env []string) Cluster {
	t.Helper()
	NeedRoot(t)
	Need(t, "sbatch")
	folder, err := os.MkdirTemp("", "slurm")
	if err != nil || os.Chmod(folder, 0o755) != nil {
		t.Fatal("cannot make a folder:", err)
	}
	script := filepath.Join(Root(), "scripts", "slurm-bed")
	ctx, stop := context.WithTimeout(context.Background(), 15*time.Minute)
	holder := proc.Command(ctx, env, "unshare", "--net", "--uts", "sh", "-ec", loginNode, script, folder)
	holder.Stderr = os.Stderr
	output, err := holder.StdoutPipe()
	if err != nil || holder.Start() != nil {
		t.Fatal("cannot run unshare:", err)
	}
	c := Cluster{Prefix: []string{"nsenter", "--target", fmt.Sprint(holder.Process.Pid), "--net", "--uts"}, TaskProlog: filepath.Join(folder, "task-prolog")}
	t.Cleanup(func() {
		if _, err := proc.Output(ctx, nil, c.Prefix[0], append(c.Prefix[1:], script, "down", folder)...); err != nil {
			t.Error(err)
		}
		stop()
		_ = holder.Wait() // it was killed
		os.RemoveAll(folder)
	})
	if !bufio.NewScanner(output).Scan() {
		t.Fatal("the cluster did not start")
	}
	exports, err := os.ReadFile(filepath.Join(folder, "env"))
	if err != nil {
		t.Fatal(err)
	}
	c.Env = strings.Fields(strings.ReplaceAll(string(exports), "export ", ""))
	return c
}
