package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"switchpoint/internal/site"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// briefSweep is the configuration of a sweep of two nodes that takes seconds.
const briefSweep = `
ranks = 4
ppn = 2
collectives = "bcast"
sizes = "8:1KiB"
budget = "15s"
`

// newClusterUser returns a user on the login node of a cluster whose tasks run the shipped prolog.
func newClusterUser(t *testing.T, library testbed.Library) (*user, testbed.Cluster) {
	return userOf(t, library, testbed.NewCluster(t))
}

func userOf(t *testing.T, library testbed.Library, cluster testbed.Cluster) (*user, testbed.Cluster) {
	u := newUser(t, library)
	u.prefix, u.partition = cluster.Prefix, "batch"
	u.env = slices.Concat(u.env, cluster.Env, []string{"OMPI_MCA_btl=self,vader,tcp"})
	if err := os.WriteFile(cluster.TaskProlog, []byte(u.shipped("configs/task-prolog")), 0o755); err != nil {
		t.Fatal(err)
	}
	return u, cluster
}

// colleague returns somebody without privileges, who knows only the site's configuration.
func (u *user) colleague() *user {
	u.Helper()
	const nobody = 65534
	other := *u
	other.home = u.TempDir()
	if err := os.Chown(other.home, nobody, nobody); err != nil {
		u.Fatal(err)
	}
	other.env = append(slices.Clone(u.env), "HOME="+other.home)
	other.prefix = append(slices.Clone(u.prefix), "setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "env", "--chdir="+other.home)
	return &other
}

// batch runs a script as a job of 4 ranks on 2 nodes, and returns what it printed.
func (u *user) batch(script string) string {
	u.Helper()
	output := filepath.Join(u.home, "output")
	u.expect(0, u.command("sbatch", "--nodes=2", "--ntasks-per-node=2", "--ntasks=4", "--output="+output, "--wrap", script+"\necho end of job"))
	var text []byte
	u.eventually("the job ends", func() bool { text, _ = os.ReadFile(output); return strings.HasSuffix(string(text), "end of job\n") })
	os.Remove(output)
	return strings.TrimSuffix(string(text), "end of job\n")
}

func (u *user) jobCount() int {
	return len(strings.Fields(u.expect(0, u.command("squeue", "--noheader", "--states=all", "--format=%i"))))
}

// awaitLaunches waits until the partition's job has made some more launches.
func (u *user) awaitLaunches(more int) {
	u.Helper()
	count := func() int {
		launches, _ := os.ReadDir(filepath.Join(site.Home(u.home).Spool("batch", ""), "launches"))
		return len(launches)
	}
	before := count()
	u.eventually("the job measures", func() bool { return count() >= before+more })
}

func (u *user) awaitSweep(what string, holds func(store.Sweep) bool) (found store.Sweep) {
	u.Helper()
	u.eventually(what, func() bool {
		history := u.history()
		i := slices.IndexFunc(history, holds)
		if i >= 0 {
			found = history[i]
		}
		return i >= 0
	})
	return found
}

func finished(s store.Sweep) bool { return s.Status == store.Finished }

func TestFromTheScheduleToAnotherUsersRanks(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	modules := filepath.Join(u.TempDir(), "modules")
	u.env = append(u.env, "MODULEPATH="+modules)
	u.configure(briefSweep + `
		[partitions.batch]
		schedule = "@every 4s"
		libraries = [{name = "it's; $mpi", modules = ["mpi$HOME;x"]}]`)
	daemon := u.start(u.command(program, "daemon", "--listen", "127.0.0.1:0"))

	// A new partition is swept at once. That fails here, so all else is the schedule's doing.
	if failed := u.awaitSweep("the first fails", func(s store.Sweep) bool { return s.Status == store.Failed }); !strings.Contains(failed.Error, "mpi$HOME;x") {
		t.Errorf("the error does not name the module: %s", failed.Error)
	}
	if err := os.Rename(filepath.Dir(u.write("modules/mpi$HOME;x", "#%Module\nsetenv OMPI_MCA_from_module 1\n")), modules); err != nil {
		t.Fatal(err)
	}
	// So brief a sweep now and then runs out of time, and the next then starts afresh.
	sweep := u.awaitSweep("a sweep publishes", func(s store.Sweep) bool { return finished(s) && s.Layouts[0].Standing == tuning.First })
	recheck := u.awaitSweep("it is verified again", func(s store.Sweep) bool { return finished(s) && s.ID > sweep.ID })
	if sweep.Recheck || !recheck.Recheck || recheck.Layouts[0].Standing != tuning.Holds || !strings.Contains(daemon.stderr.String(), "skipping this sweep") {
		t.Errorf("after %+v came %+v", sweep, recheck)
	}
	if launches := u.launches(sweep.ID); len(launches) < 3 || launches[0].Ranks[0].Host == launches[0].Ranks[3].Host {
		t.Errorf("%d launches were stored", len(launches))
	}
	if err := daemon.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	u.expect(0, daemon)

	other := u.colleague()
	const tell = ` sh -c 'echo $SWITCHPOINT_TUNING'`
	if got := other.batch("mpirun" + tell + "; srun --quiet" + tell); got != strings.Repeat(sweep.ID+"\n", 8) {
		t.Errorf("the ranks have %q, want %s", got, sweep.ID)
	}
	other.expect(0, other.command(program, "status"))
}

func TestASweepOutlastsItsDaemon(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.configure(briefSweep + "[partitions.batch]\nschedule = '@yearly'")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		daemon := u.start(u.command(program, "daemon", "--listen", "127.0.0.1:0"))
		u.awaitLaunches(3)
		if err := daemon.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		_ = daemon.Wait() // it was killed
	}
	u.expectError(1, u.command(program, "sweep", "--partition", "batch"), "sweep --resume' follows it")
	u.expect(0, u.command(program, "daemon", "--once"))
	if history := u.history(); len(history) != 1 || !finished(history[0]) || u.jobCount() != 1 {
		t.Errorf("%d jobs, and %+v", u.jobCount(), history)
	}
}

func TestAJobThatIsStoppedResumes(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.configure(strings.Replace(briefSweep, "1KiB", "64KiB", 1) + "launcher = 'srun'\nsrun_mpi = 'pmix'")
	sweep := []string{program, "sweep", "--partition", "batch", "--json"}
	for _, fault := range []struct {
		cause func(*process)
		want  string
	}{
		{func(*process) { u.expect(0, u.command("scancel", "--partition=batch")) }, "CANCELLED"},
		{func(*process) {
			u.expect(0, u.command("scontrol", "update", "nodename=n2", "state=down", "reason=test"))
		}, "NODE_FAIL"},
		{func(p *process) { _ = p.Process.Signal(syscall.SIGINT) }, "interrupted"},
	} {
		running := u.start(u.command(sweep...))
		u.awaitLaunches(2)
		fault.cause(running)
		u.expectError(1, running, fault.want)
		if history := u.history(); len(history) != 1 || history[0].Status != store.Interrupted || u.expect(0, u.command("squeue", "--noheader")) != "" {
			t.Fatalf("after %s: %+v", fault.want, history)
		}
		sweep = append(sweep, "--resume")
	}
	tuned := decode[tuning.Tuning](u, u.command(sweep...))
	pilots := slices.DeleteFunc(u.launches(tuned.ID), func(l store.Launch) bool { return l.Phase != "pilot" })
	if result := tuned.Results[0]; len(u.history()) != 1 || u.jobCount() != 4 || len(pilots) != 1 || len(result.Failures) > 0 {
		t.Errorf("%d jobs, %d pilots, failures %v", u.jobCount(), len(pilots), result.Failures)
	}
}

func TestWhatSlurmWillNotRun(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.expectError(2, u.command(program, "sweep"), "--partition local")
	u.expect(0, u.switchpoint("sweep", "--partition", "local", "--dry-run"))
	u.expectError(2, u.command(program, "sweep", "--partition", "batch,debug"), "choose from [batch debug]")
	u.expectError(2, u.command(program, "sweep", "--partition", "debug", "--ranks", "3", "--ppn", "1"), "need 3 nodes")

	u.configure("max_node_hours = 0.2")
	e := decode[batch.Estimate](u, u.command(program, "sweep", "--partition", "batch", "--dry-run", "--json"))
	if e.Nodes != 4 || e.Cores != 4 || e.ReservedNodeHours > 0.2001 || e.BudgetSeconds > 120 || e.NodeHours < 0.1 || u.jobCount() > 0 {
		t.Errorf("%+v", e)
	}
	for config, want := range map[string]string{
		"reservation = 'absent'":                                    "Requested reservation is invalid",
		"sbatch_args = ['--time=10']":                               "PENDING (Partition",
		"libraries = [{setup = 'echo no licence; false; echo on'}]": "no licence",
		fmt.Sprintf("launcher = 'srun'\nsrun_mpi = 'pmi2'\nmpirun = %q", testbed.OpenMPI5(t).Mpirun): "separate one-rank jobs: srun's plugin (pmi2)",
	} {
		u.configure(config)
		u.expectError(1, u.command(program, "sweep", "--partition", "debug"), want)
		if last := u.history()[0]; last.Status != store.Failed || !strings.Contains(last.Error, want) || u.expect(0, u.command("squeue", "--noheader")) != "" {
			t.Errorf("%s: %+v", config, last)
		}
	}
}

func TestASweepInsideAnAllocationUsesIt(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u, _ := newClusterUser(t, library)
		got := u.batch("switchpoint sweep --dry-run --mpirun " + library.Mpirun)
		if !strings.Contains(got, "on batch") || !strings.Contains(got, "4 ranks, 2 per node") || u.jobCount() != 1 {
			t.Error(got)
		}
	})
}
