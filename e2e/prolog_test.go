package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func onNodesOf(ppn int, result tuning.Result) tuning.Result {
	result.PPN = ppn
	return result
}

// publishForCluster publishes from outside the cluster's network.
func (u *user) publishForCluster(id string, results ...tuning.Result) {
	outside := *u
	outside.env = append(testbed.Env(u.T), "OMPI_MCA_btl=self,vader,tcp")
	outside.publishAs(id, results...)
}

func TestTheTaskProlog(t *testing.T) {
	u, cluster := newClusterUser(t, testbed.OpenMPI4(t))
	u.env = append(u.env, "SWITCHPOINT_SAFETY=fast")
	u.publishForCluster("old", onNodesOf(2, switchingResult(4, "bruck")), onNodesOf(1, switchingResult(2, "bruck")))
	const tell = ` sh -c 'echo "$SWITCHPOINT_TUNING:$(test -r "$OMPI_MCA_coll_tuned_dynamic_rules_filename" && echo rules)"'`
	check := func(script, each string, ranks int) {
		t.Helper()
		if got := u.batch(script); got != strings.Repeat(each+"\n", ranks) {
			t.Errorf("%s: got %q, want %d of %q", script, got, ranks, each)
		}
	}
	check("srun"+tell, "old:rules", 4)
	check("srun -N1 -n2"+tell, ":", 2)
	check("SWITCHPOINT_DISABLE=1 srun"+tell, ":", 4)
	check(`eval "$(switchpoint env --only protocols)"; srun`+tell, "old:", 4)
	check("SWITCHPOINT_CONFIG=/absent srun"+tell, "old:rules", 4)
	// Its daemons would fit the tuning for 2 nodes, and mpirun's own ranks would not get it.
	if got := u.expect(0, u.command("sh", "-c", "salloc --quiet -N2 -n2 mpirun"+tell)); got != ":\n:\n" {
		t.Errorf("mpirun's ranks have %q", got)
	}

	if got := u.batch("UCX_LONG=$(seq -s, 2000) switchpoint doctor"); !strings.Contains(got, "all 2 node(s) see the same") {
		t.Error(got)
	}
	prolog := func(before string) {
		if err := os.WriteFile(cluster.TaskProlog, []byte("#!/bin/sh\n"+before+"\n"+u.shipped("configs/task-prolog")), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	prolog(`[ "$SLURMD_NODENAME" = n1 ] || echo export UCX_TLS=tcp`)
	if got := u.batch("switchpoint doctor"); !strings.Contains(got, "n1 and n2 differ in UCX_TLS") {
		t.Error(got)
	}

	// Another tuning is published after the first task has chosen, and before the others start their prologs.
	dir := site.Home(u.home).Published()
	old, err := publish.IndexNamed(dir, "batch", "")
	if err != nil {
		t.Fatal(err)
	}
	u.publishForCluster("new", onNodesOf(2, switchingResult(4, "tree")))
	index := shellescape.Quote(fmt.Sprintf("%s/batch/%s/current.json", dir, old.Library.ID))
	u.expect(0, u.command("sh", "-c", "mv "+index+" $HOME/new"))
	if _, err := dir.WriteIndex(old, false); err != nil {
		t.Fatal(err)
	}
	u.expect(0, u.command("sh", "-c", "rm -r $HOME/.cache/switchpoint/steps"))
	prolog(`if [ "$SLURM_PROCID" = 3 ] && [ -e "$HOME/new" ]; then
			until [ -e "$HOME"/.cache/switchpoint/steps/*/proposal ]; do sleep 0.1; done
			mv "$HOME/new" ` + index + `
		fi
		[ "$SLURM_PROCID" = 0 ] || until [ ! -e "$HOME/new" ]; do sleep 0.1; done`)
	step := func() string {
		return u.expect(0, u.command("srun", "-N2", "-n4", "--ntasks-per-node=2", "printenv", "SWITCHPOINT_TUNING"))
	}
	if got := step(); got != strings.Repeat("old\n", 4) {
		t.Errorf("the tasks of one step have %q", got)
	}
	if got := step(); got != strings.Repeat("new\n", 4) {
		t.Errorf("the next step has %q", got)
	}
}
