package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/report/terminal"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// pauseIn has rank 0 pause before MPI_Init in some launches, counted from 1.
func (u *user) pauseIn(launches string) {
	u.env = append(u.env, "LD_PRELOAD="+u.build(u.library.Mpicc, "pause.c", "-shared", "-fPIC"),
		"PAUSE_COUNTER="+u.write("launches", ""), "PAUSE_LAUNCHES="+launches)
}

func TestASurveyThatHangsIsRepeatedAtNoCostToTheBudget(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	u.configure(`launch_timeout = "5s"`)
	u.pauseIn("1 2")
	tuned := decode[tuning.Tuning](u, u.sweep("10s", "--collectives", "bcast", "--sizes", "8:64"))
	if u.applied("SWITCHPOINT_TUNING") != tuned.ID {
		t.Error("the sweep was not published")
	}
}

func TestDiscoveryThatFailsOnceIsRepeated(t *testing.T) {
	testbed.NeedFull(t)
	for name, fault := range map[string]string{"hang": "exec sleep 600", "crash": "exit 1"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, testbed.OpenMPI4(t))
			u.configure(`launch_timeout = "5s"`)
			mpicc := u.write("mpicc", fmt.Sprintf(`#!/bin/sh
if [ "$1" = --showme:command ] && mkdir "$0.failed"; then %s; fi
exec %s "$@"
`, fault, u.library.Mpicc))
			plan := u.sweep("10s", "--dry-run", "--mpicc", mpicc)
			if u.expect(0, plan); !strings.Contains(plan.stderr.String(), "trying again") {
				t.Errorf("it says:\n%s", &plan.stderr)
			}
		})
	}
}

func TestAJobGoesOnWithoutANodeThatHangs(t *testing.T) {
	testbed.NeedFull(t)
	for _, launcher := range []string{"mpirun", "srun"} {
		t.Run(launcher, func(t *testing.T) {
			u, _ := newClusterUser(t, testbed.OpenMPI4(t))
			u.configure(fmt.Sprintf("launch_timeout = '5s'\nlauncher = %q\nsrun_mpi = 'pmix'", launcher))
			u.pauseIn("")
			u.env = append(u.env, "PAUSE_HOST=n3")
			tuned := decode[tuning.Tuning](u, u.sweep("40s", "--partition", "batch", "--ranks", "4,2", "--ppn", "1",
				"--collectives", "bcast", "--sizes", "8:64"))
			notes := strings.Join(tuned.Results[0].Notes, "\n")
			if tuned.Cost.Nodes != 3 || !strings.Contains(notes, "cannot start ranks on n3 (") {
				t.Errorf("%d nodes, notes %q", tuned.Cost.Nodes, notes)
			}
		})
	}
}

// A bed is some hosts that a test can spoil.
type bed struct {
	*user
	folder string
}

func newBed(t *testing.T, hosts int, rate string) bed {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	u.configure(`launch_timeout = "5s"`)
	return bed{u, filepath.Dir(u.onHosts(hosts, rate))}
}

func (b bed) hostfile() string { return filepath.Join(b.folder, "hostfile") }

// on runs a shell command on a host.
func (b bed) on(host, command string) {
	b.expect(0, b.command(filepath.Join(b.folder, "agent"), host, command))
}

// plan returns the hosts that a sweep would take, and what it says of the others.
func (b bed) plan(flags ...string) (hosts []string, said string) {
	p := b.switchpoint("sweep", append([]string{"--hostfile", b.hostfile(), "--ppn", "1", "--dry-run", "--json"}, flags...)...)
	for _, node := range decode[terminal.Plan](b.user, p).Nodes {
		hosts = append(hosts, node.Host)
	}
	return hosts, p.stderr.String()
}

// startSweep returns a sweep of three hosts that has begun to measure.
func (b bed) startSweep(budget string) *process {
	running := b.start(b.sweep(budget, "--hostfile", b.hostfile(), "--ranks", "3", "--ppn", "1",
		"--collectives", "bcast", "--sizes", "8:64"))
	b.eventually("it has measured", func() bool { history := b.history(); return len(history) > 0 && history[0].Seconds > 0 })
	return running
}

const (
	slowLink = "tc qdisc change dev eth0 root tbf rate 20mbit burst 16kb limit 16mb"
	// A queue too short for a full frame lets ranks start, and hangs large messages.
	shortQueue = "tc qdisc replace dev eth0 root tbf rate 400mbit burst 16kb limit 2kb"
)

func TestASlowHostIsNamedInWhateverOrderRanksAreMapped(t *testing.T) {
	b := newBed(t, 4, "400mbit")
	b.on("h3", slowLink)
	// Open MPI gives rank 0 to its own host, h1.
	hosts, said := b.plan("--hostfile", b.write("reversed", "h4\nh3\nh2\nh1\n"))
	if !slices.Equal(hosts, []string{"h4", "h2", "h1"}) || !strings.Contains(said, "the network of h3 is") {
		t.Errorf("it takes %v, and says:\n%s", hosts, said)
	}
}

func TestASweepGoesOnWithoutABrokenHost(t *testing.T) {
	for name, fault := range map[string]string{"unplugged": "ip link set eth0 down", "losing large packets": shortQueue} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, 4, "none")
			b.on("h3", fault)
			hosts, said := b.plan("--ranks", "4,3")
			if !slices.Equal(hosts, []string{"h1", "h2", "h4"}) ||
				!strings.Contains(said, " on h3 (") || !strings.Contains(said, "Left out 4 ranks") {
				t.Errorf("it takes %v, and says:\n%s", hosts, said)
			}
		})
	}
}

func TestAHostThatSlowsDownDuringASweepIsInItsReport(t *testing.T) {
	b := newBed(t, 3, "400mbit")
	running := b.startSweep("25s")
	b.on("h2", slowLink)
	const want = "became slow during the sweep, so sweep again once it is mended: the network of h2 is"
	if notes := decode[tuning.Tuning](b.user, running).Results[0].Notes; !strings.Contains(strings.Join(notes, "\n"), want) {
		t.Errorf("notes %q", notes)
	}
	if report := b.expect(0, b.command(program, "report")); !strings.Contains(report, want) {
		t.Error(report)
	}
}

func TestAHostThatBreaksDuringASweepIsNamed(t *testing.T) {
	b := newBed(t, 3, "none")
	running := b.startSweep("1m")
	b.on("h2", "ip link set eth0 down")
	const want = "cannot start ranks on h2 ("
	if b.expectError(1, running, want); !strings.Contains(b.history()[0].Error, want) {
		t.Errorf("the history has %+v", b.history()[0])
	}
}

func TestAResumedSweepChecksItsHostsAgain(t *testing.T) {
	b := newBed(t, 4, "400mbit")
	running := b.startSweep("25s")
	if err := running.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	b.expectError(1, running, "sweep --resume")
	b.on("h2", slowLink)
	resumed := decode[tuning.Tuning](b.user, b.switchpoint("sweep", "--resume", "--json", "--hostfile", b.hostfile()))
	if notes := resumed.Results[0].Notes; resumed.Cost.Nodes != 3 || !strings.Contains(strings.Join(notes, "\n"), "the network of h2 is") {
		t.Errorf("%d nodes, notes %q", resumed.Cost.Nodes, notes)
	}
}
