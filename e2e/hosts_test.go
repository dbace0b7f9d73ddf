package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

func TestASweepOfHosts(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		hostfile := w.onHosts(4, "100mbit")
		result := decode[tuning.Tuning](w.user, w.sweep("70s", "--hostfile", hostfile,
			"--ranks", "4", "--ppn", "1", "--collectives", "bcast", "--sizes", "16KiB:128KiB")).Results[0]

		// On these links a linear bcast takes three transfers, and a segmented one little over one.
		rules := result.Level(collectives.Fast).Rules
		if rules.Choice(collectives.Bcast, 100_000).IsDefault() {
			t.Fatalf("rules %v, notes %q", rules, result.Notes)
		}
		if len(result.Crossings) == 0 || result.Crossings[0].Transport != protocols.Network || result.Crossings[0].DefaultPayload < 65536-80 {
			t.Errorf("crossings %+v", result.Crossings)
		}
		// The links are slow enough for their rate to stand clear of any noise.
		fits := decode[imports.Fits](w.user, w.command(program, "fit", "--json", w.write("file", w.expect(0, w.command(program, "export")))))
		for _, loggp := range []model.LogGP{result.Paths[0].LogGP, *fits.LogGP} {
			if megabits := 8 / loggp.Segments[len(loggp.Segments)-1].PerByte; megabits < 70 || megabits > 140 {
				t.Errorf("LogGP gives %.0f Mbit/s", megabits)
			}
		}
		var sizes []int
		for _, rule := range rules {
			from, to := (rule.FromBytes+7)&^7, rule.ToBytes&^7
			sizes = append(sizes, from-8, from, to, to+8)
		}
		placement := []string{"--hostfile", hostfile, "--map-by", "node", "-n", "4"}
		if ruled := w.checkExplained("fast", result.Layout, placement, map[collectives.Op][]int{collectives.Bcast: sizes}); ruled < 2*len(rules) {
			t.Errorf("only %d calls got a rule", ruled)
		}
	})
}

func TestTheFurtherCollectivesAreTunedByVariablesAlone(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	hostfile := u.onHosts(4, "100mbit")
	u.configure("builtin_knobs = false\nmax_eager = \"64KiB\"")
	result := decode[tuning.Tuning](u, u.sweep("100s", "--hostfile", hostfile, "--ranks", "4", "--ppn", "1", "--sizes", "32KiB:64KiB",
		"--collectives", "allgatherv,alltoallv,reduce_scatter_block,scan,iallgather,iallreduce,ialltoall,ibcast")).Results[0]
	// On these links a chain passes the data on while it arrives, and the default sends it whole to each.
	if choice := result.Level(collectives.Fast).Rules.Choice(collectives.Ibcast, 48_000); choice.Algorithm != "chain" || len(result.Failures) > 0 {
		t.Fatalf("rules %+v, failures %+v, notes %q", result.Level(collectives.Fast).Rules, result.Failures, result.Notes)
	}
	env := u.expect(0, u.switchpoint("env", "--safety", "fast"))
	if !strings.Contains(env, "OMPI_MCA_coll_libnbc_ibcast_algorithm=3") || strings.Contains(env, "LD_PRELOAD") {
		t.Error(env)
	}
}

func TestAHostThatDoesNotAnswerIsNamed(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	bed := filepath.Dir(u.onHosts(3, "none"))
	write := func(name, text string) string {
		path := filepath.Join(bed, name)
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
		return path
	}
	u.expectError(1, u.sweep("30s", "--hostfile", write("typo", "h1\nh2\nh9\n"), "--ranks", "3", "--ppn", "1"), "cannot start ranks on h9 ")

	agent := write("deaf", "#!/bin/sh\ncase \" $* \" in *\" h3 \"*) exec sleep 60;; esac\nexec "+bed+"/agent \"$@\"\n")
	u.prefix = append(u.prefix, "env", "OMPI_MCA_plm_rsh_agent="+agent, "SWITCHPOINT_CONFIG="+write("config", `launch_timeout = "3s"`))
	u.expectError(1, u.sweep("30s", "--hostfile", filepath.Join(bed, "hostfile"), "--ranks", "3", "--ppn", "1"),
		"cannot start ranks on h3 (no answer within 3s)")
}

func TestAHostWithASlowLinkIsCaught(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	hostfile := u.onHosts(3, "400mbit")
	plan := func(flags ...string) *process {
		return u.switchpoint("sweep", append(flags, "--hostfile", hostfile, "--ppn", "1", "--dry-run", "--json")...)
	}
	if healthy := decode[terminal.Plan](u, plan()); len(healthy.Nodes) != 3 {
		t.Fatalf("of 3 healthy hosts it takes %v", healthy.Nodes)
	}
	u.expect(0, u.command(filepath.Join(filepath.Dir(hostfile), "agent"), "h2", "tc qdisc change dev eth0 root tbf rate 20mbit burst 16kb limit 16mb"))
	if sick := decode[terminal.Plan](u, plan()); len(sick.Nodes) != 2 || sick.Nodes[1].Host != "h3" {
		t.Errorf("it takes %v", sick.Nodes)
	}
	u.expectError(1, plan("--ranks", "3"), "the network of h2 is")
}
