package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func chainResult(layout tuning.Layout) tuning.Result {
	result := defaultResult(layout)
	result.Levels = []tuning.Level{{Safety: collectives.Strict, Choices: tuning.Choices{Rules: collectives.Rules{
		{Op: collectives.Allreduce, FromBytes: 8, ToBytes: 4095, Candidate: collectives.Candidate{Algorithm: "as_reduce_bcast"}},
		{Op: collectives.Barrier, Candidate: collectives.Candidate{Algorithm: "as_allreduce"}},
		{Op: collectives.Bcast, FromBytes: 1024, ToBytes: 1 << 20, Candidate: collectives.Candidate{Algorithm: "as_chain", SegmentBytes: 2048}},
	}}}}
	result.Scope = tuning.Scope{Collectives: collectives.All(), MinBytes: 8, MaxBytes: 1 << 20}
	return result
}

// choosingPairs publishes rules for two ranks on a node, and returns a program that makes the calls that it is given.
func (u *user) choosingPairs() string {
	u.Helper()
	u.partition = tuning.ForCalls("local")
	u.publish(chainResult(tuning.Layout{Ranks: 2, PPN: 2}))
	return u.calls()
}

func (u *user) calls() string {
	_, compiler := u.prepare()
	return u.compile(compiler, "calls.c")
}

func (u *user) perCall(command ...string) *process {
	return u.switchpoint("run", append([]string{"--per-call", "--verbose", "--"}, command...)...)
}

// afterEnv runs a command in a shell that has taken the per-call settings, and then some code.
func (u *user) afterEnv(code string, command ...string) *process {
	return u.command(append([]string{"sh", "-ec", `eval "$(switchpoint env --per-call --require --mpirun "$0")"; export ` +
		chooser.ReportVariable + "=1; " + code + "\nexec \"$@\"", u.library.Mpirun}, command...)...)
}

func (u *user) expectChoices(p *process, op collectives.Op, want ...string) {
	u.Helper()
	if p.ProcessState == nil {
		u.expect(0, p)
	}
	var got []string
	for _, row := range summaryOf(p) {
		if row.op == op {
			got = append(got, row.choice)
		}
	}
	if !slices.Equal(got, want) {
		u.Errorf("%s ran as %q, want %q\n%s", op, got, want, &p.stderr)
	}
}

func TestWhatExplainNamesIsWhatTheChooserRuns(t *testing.T) {
	eachChoosing(t, func(u *user) {
		p := u.perCall(u.library.Mpirun, "-n", "2", u.choosingPairs(), "bcast:800", "bcast:8000")
		u.expectChoices(p, collectives.Bcast, "default (no rule)", "as_chain segment=2048")
		said := decode[[]choose.Explanation](u, u.switchpoint("explain", "bcast", "--per-call", "--size", "800,8000", "--ranks", "2", "--json"))
		if !said[0].Candidate().IsDefault() || said[1].Candidate().String() != "as_chain segment=2048" || !said[1].Applied {
			u.Errorf("%+v", said)
		}
	})
}

func TestTheChooserLeavesAUsersAlgorithmOnMPICH(t *testing.T) {
	u := newUser(t, testbed.MPICH5(t))
	program := u.choosingPairs()
	u.env = append(u.env, "MPIR_CVAR_BCAST_INTRA_ALGORITHM=binomial")
	p := u.perCall(u.library.Mpirun, "-n", "2", program, "bcast:8000")
	u.expectChoices(p, collectives.Bcast, "default (no rule)")
}

func TestTheChooserIsOptInAndCanBeUndone(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	job := []string{u.library.Mpirun, "-n", "2", u.choosingPairs(), "bcast:8000", "barrier:0"}
	if plain := u.expect(0, u.switchpoint("env")); strings.Contains(plain, "LD_PRELOAD") {
		t.Errorf("without the flag: %s", plain)
	}
	own := environ.Get(u.yielding().env, "LD_PRELOAD")
	for code, want := range map[string]string{
		"":                                  own + ":libswitchpoint-chooser.so",
		`eval "$(switchpoint env --unset)"`: own,
		`LD_PRELOAD=libm.so.6:$LD_PRELOAD; eval "$(switchpoint env --unset)"`: "libm.so.6:" + own,
		`eval "$(SWITCHPOINT_DISABLE=1 switchpoint env --per-call)"`:          own,
	} {
		if got := u.expect(0, u.afterEnv(code, "printenv", "LD_PRELOAD")); got != want+"\n" {
			t.Errorf("after %q: %s", code, got)
		}
	}
	u.expectChoices(u.afterEnv("export SWITCHPOINT_DISABLE=1", job...), collectives.Bcast)

	// A user's own algorithm stands, and costs only that collective.
	p := u.perCall(slices.Insert(job, 1, "--mca", "coll_tuned_use_dynamic_rules", "1", "--mca", "coll_tuned_bcast_algorithm", "1")...)
	u.expectChoices(p, collectives.Bcast, "default (no rule)")
	u.expectChoices(p, collectives.Barrier, "as_allreduce")

	u.configure("per_call = true")
	if s := decode[serve.Settings](u, u.switchpoint("env", "--json", "--ranks", "64", "--ppn", "2")); !s.PerCall || s.Basis != tuning.Partial {
		t.Errorf("a job that was not measured: %+v", s)
	}
	if status := u.expect(1, u.command(program, "status")); !strings.Contains(status, "local per call") {
		t.Error(status)
	}
}

func TestRanksThatLackPartOfTheChooserChooseNothing(t *testing.T) {
	eachChoosing(t, func(u *user) {
		calls := u.choosingPairs()
		tables, _ := filepath.Glob(filepath.Join(u.home, "published", "*", "*", "*", "chooser", "strict", "table"))
		text, err := os.ReadFile(tables[0])
		if err != nil {
			u.Fatal(err)
		}
		damaged := u.write("table", strings.Replace(string(text), "1024", "1025", 1))
		changes := map[string]string{
			"SWITCHPOINT_CHOOSER_TABLE=/nowhere": "cannot read the table", "SWITCHPOINT_CHOOSER_TABLE=" + damaged: "is damaged",
			"SWITCHPOINT_CHOOSER_SKIP=bcast": "another table",
		}
		if testbed.Full() {
			changes["LD_PRELOAD="] = "rank 1 has not loaded the chooser" // after 10 seconds
		}
		for change, why := range changes {
			p := u.afterEnv("", u.library.Mpirun, "-n", "1", calls, "bcast:8000", ":", "-n", "1", "env", change, calls, "bcast:8000")
			// MPICH 5 and MVAPICH fail, at its end, a job in which a message was never received.
			if err := p.Run(); err != nil && (change != "LD_PRELOAD=" || !strings.Contains(p.stderr.String(), "unmatched message")) {
				u.Errorf("%s: %v", change, err)
			}
			if !strings.Contains(p.stderr.String(), why) {
				u.Errorf("%s: %s", change, &p.stderr)
			}
			u.expectChoices(p, collectives.Bcast)
		}
		defer u.damage(tables[0], truncated)()
		u.expectError(1, u.switchpoint("env", "--per-call", "--require"), "damaged")
	})
}

func TestOneRankThatCanOpenAGPUStopsAllChoosing(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	calls := u.choosingPairs()
	p := u.afterEnv("", slices.Concat([]string{u.library.Mpirun, "-n", "1", calls, "bcast:8000", ":", "-n", "1"}, testbed.WithGPU(t), []string{calls, "bcast:8000"})...)
	if u.expectChoices(p, collectives.Bcast); !strings.Contains(p.stderr.String(), "rank 1 can use a GPU") {
		t.Error(&p.stderr)
	}
}

func TestTheChooserLeavesAnotherLibraryAlone(t *testing.T) {
	testbed.NeedFull(t)
	openMPI, mpich := newUser(t, testbed.OpenMPI4(t)), newUser(t, testbed.MPICH5(t))
	openMPI.choosingPairs()
	p := openMPI.afterEnv("", mpich.library.Mpirun, "-n", "2", mpich.choosingPairs(), "bcast:8000", "allreduce:80")
	if openMPI.expect(0, p); p.stderr.String() != "" {
		t.Error(&p.stderr)
	}
	// MPICH's chooser has functions that Open MPI 4 lacks.
	_, compiler := openMPI.prepare()
	if got := mpich.expect(0, mpich.afterEnv("", openMPI.library.Mpirun, "-n", "2", openMPI.compile(compiler, "probing.c"))); got != "0: 1 0\n" {
		t.Error(got)
	}
}

func TestTheChooserSeesFortranAndWorksBesideTheProfiler(t *testing.T) {
	eachChoosing(t, func(u *user) {
		compiler := u.fortran()
		u.choosingPairs()
		job := []string{u.library.Mpirun, "-n", "2", u.build(compiler, "known.f90")}
		for _, command := range [][]string{job, append([]string{program, "app", "profile", "--name", "known", "--"}, job...)} {
			p := u.afterEnv("", command...)
			output := u.expect(0, p)
			want := []summaryRow{{collectives.Allreduce, 2, 3, "as_reduce_bcast"}, {collectives.Barrier, 2, 3, "as_allreduce"}}
			if !strings.Contains(output, "sum 3") || !slices.Equal(summaryOf(p), want) {
				u.Errorf("%s%s", output, &p.stderr)
			}
		}
		if shown := u.expect(0, u.command(program, "app", "show", "known")); !strings.Contains(shown, "MPI_Allreduce") || strings.Contains(shown, "MPI_Bcast") {
			u.Error(shown)
		}
	})
}

func TestAPerCallSweepAcrossHosts(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	calls, hostfile := u.calls(), u.onHosts(4, "100mbit")
	u.configure("builtin_knobs = false\nmax_eager = \"64KiB\"\n[[libraries]]\nname = \"ompi\"")
	tuned := decode[tuning.Tuning](u, u.command(program, "sweep", "--per-call", "--hostfile", hostfile, "--ranks", "4", "--ppn", "1",
		"--collectives", "bcast,allgatherv,ibcast", "--sizes", "32KiB:128KiB", "--budget", "60s", "--json"))
	choice := tuned.Results[0].Level(collectives.Strict).Rules.Choice(collectives.Bcast, 96_000)
	if choice.IsDefault() {
		t.Fatalf("%+v", tuned.Results[0])
	}
	// The history has the chooser's files too.
	if err := os.RemoveAll(filepath.Join(u.home, "published")); err != nil {
		t.Fatal(err)
	}
	u.expect(0, u.switchpoint("doctor", "--repair"))
	u.expectChoices(u.perCall(u.library.Mpirun, "--hostfile", hostfile, "--map-by", "node", "-n", "4", calls, "bcast:96000"), collectives.Bcast, choice.String())
	c := decode[tuning.Comparison](u, u.switchpoint("compare", "--per-call", "--hostfile", hostfile, "--collectives", "bcast", "--budget", "20s", "--json"))
	if c.Outcome != tuning.Faster {
		t.Errorf("%+v", c)
	}
}

func TestANightSweepsBothWaysAndThePrologPreloads(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.configure("[partitions.batch]\nper_call = true" + strings.Replace(briefSweep, "15s", "25s", 1))
	u.expect(0, u.command(program, "daemon", "--once"))
	history := decode[[]store.Sweep](u, u.switchpoint("history", "--json"))
	if len(history) != 2 || history[0].Partition != "batch per call" || history[0].Status != store.Finished || history[1].Partition != "batch" {
		t.Errorf("%+v", history)
	}

	u.partition = tuning.ForCalls("batch")
	u.publishForCluster("zchosen", chainResult(tuning.Layout{Ranks: 4, PPN: 2}))
	calls := shellescape.Quote(u.calls())
	for _, launch := range []string{"srun --mpi=pmix", "switchpoint run -- mpirun --bind-to none"} {
		if got := u.batch(chooser.ReportVariable + "=1 " + launch + " " + calls + " bcast:8000"); !strings.Contains(got, "as_chain") {
			t.Errorf("%s: %s", launch, got)
		}
	}
}

func TestTheChooserComesFromADaemonToo(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	calls := u.choosingPairs()
	u.env = append(u.env, "SWITCHPOINT_SERVER=http://"+u.serve().address, "SWITCHPOINT_HOME="+t.TempDir())
	u.expectChoices(u.perCall(u.library.Mpirun, "-n", "2", calls, "bcast:8000"), collectives.Bcast, "as_chain segment=2048")
}
