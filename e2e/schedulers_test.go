package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"switchpoint/internal/serve"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func newGridEngineUser(t *testing.T) *user {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	u.prefix, u.partition = testbed.NewGridEngine(t).Prefix, "all.q"
	u.env = append(u.env, "OMPI_MCA_btl=self,vader,tcp", "SWITCHPOINT_SCHEDULER=gridengine")
	return u
}

// qsub runs a script as a job with some slots, and returns what it printed.
func (u *user) qsub(slots, script string) string {
	u.Helper()
	output := filepath.Join(u.TempDir(), "output")
	u.expect(0, u.command("qsub", "-sync", "y", "-V", "-pe", "mpi", slots, "-S", "/bin/sh", "-j", "y", "-o", output, u.write("job", script+"\n:")))
	text, _ := os.ReadFile(output) // the test sees what is missing
	return string(text)
}

func TestANightOnGridEngine(t *testing.T) {
	u := newGridEngineUser(t)
	u.configure(`[partitions."all.q"]` + strings.Replace(briefSweep, "15s", "60s", 1))
	u.expect(0, u.command(program, "daemon", "--once"))
	swept := u.history()[0]
	if launches := u.launches(swept.ID); swept.Layouts[0].Standing != tuning.First || launches[0].Ranks[0].Host == launches[0].Ranks[3].Host {
		t.Fatalf("%+v", swept)
	}
	const script = `eval "$(switchpoint env)"; echo "$SWITCHPOINT_TUNING"; switchpoint run -- mpirun -x SWITCHPOINT_TUNING printenv SWITCHPOINT_TUNING`
	if got := u.qsub("4", script); strings.Count(got, swept.ID+"\n") != 5 {
		t.Errorf("a job of the measured layout has %q", got)
	}
	if got := u.qsub("6", script); strings.Contains(got, swept.ID) || !strings.Contains(got, "6 ranks, 2 per node") {
		t.Errorf("a job of another has %q", got)
	}
	if c := decode[tuning.Comparison](u, u.command(program, "compare", "--partition", "all.q", "--budget", "15s", "--json", "--", "mpirun", "sh", "-c", "exit 0")); c.Ranks != 4 {
		t.Errorf("%+v", c)
	}
}

func TestWhatBecomesOfAJobOnGridEngine(t *testing.T) {
	u := newGridEngineUser(t)
	u.expectError(2, u.command(program, "sweep", "--partition", "fast.q"), "choose from [all.q]")
	for config, want := range map[string]string{
		"submit_args = ['-l', 'arch=none']":                "no suitable queues",
		"submit_args = ['-wd', '/nowhere']":                "can't chdir to /nowhere",
		"libraries = [{setup = 'echo no licence; false'}]": "no licence",
	} {
		u.configure(config)
		if u.expectError(1, u.command(program, "sweep", "--partition", "all.q"), want); u.history()[0].Status != store.Failed {
			t.Errorf("%s: %+v", config, u.history()[0])
		}
	}
	u.configure(briefSweep)
	for _, stop := range []func(*process){
		func(*process) { u.expect(0, u.command("qdel", "-u", "root")) },
		func(p *process) { _ = p.Process.Signal(syscall.SIGINT) },
	} {
		running := u.start(u.command(program, "sweep", "--partition", "all.q"))
		u.awaitSweep("it runs", func(s store.Sweep) bool { return s.Status == store.Running })
		stop(running)
		if u.expectError(1, running, "--resume"); u.history()[0].Status != store.Interrupted || u.expect(0, u.command("qstat")) != "" {
			t.Errorf("%+v", u.history()[0])
		}
	}
}

// Neither can be installed. Their stand-ins are scripts that print what the manuals show, and run a job at once.
func TestPBSAndLSFThroughStandIns(t *testing.T) {
	testbed.NeedFull(t)
	for name, want := range map[string]string{
		"pbs": "-q workq -l select=2:ncpus=2:mpiprocs=2 -l place=scatter:exclhost -l walltime=00:05:00 -V -A physics -N switchpoint-",
		"lsf": "-q workq -n 4 -R span[ptile=2] -x -W 5 -P physics -J switchpoint-",
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, testbed.OpenMPI4(t))
			u.publish(defaultResult(tuning.Layout{Ranks: 4, PPN: 2}))
			archive, err := txtar.ParseFile(filepath.Join("testdata", "standins", name+".txtar"))
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range archive.Files {
				u.write("bin/"+file.Name, "#!/bin/sh\ncd \"${0%/*}\"\n"+string(file.Data))
			}
			hostfile, inJob := u.onHosts(2, "none"), filepath.Join(u.home, "bin", "in-job")
			u.first(filepath.Join(u.home, "bin"))
			u.env = append(u.env, "SWITCHPOINT_SCHEDULER="+name)
			u.configure("account = 'physics'")

			found := u.rehearse("workq")
			if asked, _ := os.ReadFile(filepath.Join(u.home, "bin", "asked")); !strings.Contains(found["mpi"], "on 2 host(s)") || !strings.Contains(string(asked), want) {
				t.Errorf("%s gave %q", asked, found)
			}
			if plan := u.expect(0, u.command(program, "sweep", "--partition", "workq", "--dry-run")); !strings.Contains(plan, "is untested") {
				t.Error(plan)
			}
			if plan := u.expect(0, u.command(inJob, program, "sweep", "--dry-run")); !strings.Contains(plan, "on workq") || !strings.Contains(plan, "4 ranks, 2 per node") {
				t.Error(plan)
			}

			// Until the queue is swept, its jobs keep what was swept from a hostfile.
			served := func() string {
				return decode[serve.Settings](u, u.command(inJob, program, "env", "--require", "--json")).Tuning
			}
			before := served()
			u.partition = "workq"
			outside := *u
			outside.prefix = nil
			if outside.publishAs("queue", defaultResult(tuning.Layout{Ranks: 4, PPN: 2})); before != "chosen" || served() != "queue" {
				t.Errorf("jobs got %q, and then %q", before, served())
			}
			// This build cannot read the job's hosts, so that it would run all ranks here.
			u.expectError(1, u.command(inJob, program, "run", "--require", "--", "mpirun", "-n", "4", "true"), "4 ranks, 4 per node")
			u.expect(0, u.command(inJob, program, "run", "--require", "--", "mpirun", "--hostfile", hostfile, "true"))
		})
	}
}
