package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sweep"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// yielding lets more ranks than cores get on.
func (u *user) yielding() *user {
	u.env = append(u.env, "LD_PRELOAD="+u.build("cc", "yield.c", "-shared", "-fPIC", "-ldl"))
	return u
}

// buildWithSymbols compiles a file of testdata so that a debugger knows the library's functions.
func (u *user) buildWithSymbols(machine *sweep.Machine, source string) string {
	tools, _ := libraries.FindTools(u.library.Mpirun, "", u.env)
	compiler, err := machine.Library.Compiler(u.Context(), tools)
	if err != nil {
		u.Fatal(err)
	}
	// Debian strips its shared library.
	if u.library == testbed.MPICH4(u.T) {
		compiler.Flags = []string{"-l:libmpich.a", "-l:libucp.so.0", "-l:libucs.so.0", "-l:libhwloc.so.15", "-lm"}
	}
	return u.build(compiler.Path, source, compiler.Flags...)
}

// traced runs calls on 3 ranks, and returns which of some functions rank 0 entered in each.
func (u *user) traced(wrapper []string, launcher, calls string, list, functions []string) map[string][]string {
	script := "set breakpoint pending on\n"
	for _, function := range functions {
		script += fmt.Sprintf("dprintf %s,\"ran %[1]s\\n\"\n", function)
	}
	traced := slices.Concat([]string{launcher, "-n", "1", "gdb", "-nx", "-batch", "-x", u.write("trace", script+"run\n"), "--args", calls}, list, []string{":", "-n", "2", calls}, list)
	return byCall(u.expect(0, u.command(slices.Concat(wrapper, traced)...)))
}

func TestWhatExplainNamesRunsInTheFamily(t *testing.T) {
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library).yielding()
		machine := u.machine()
		pairs := map[collectives.Op][2]string{
			collectives.Allgather: {"ring", "brucks"}, collectives.Alltoall: {"pairwise", "brucks"},
			collectives.Allreduce: {"recursive_doubling", "reduce_scatter_allgather"},
			collectives.Bcast:     {"scatter_ring_allgather", "scatter_recursive_doubling_allgather"},
			collectives.Reduce:    {"reduce_scatter_gather", "binomial"}, collectives.ReduceScatter: {"pairwise", "recursive_doubling"},
		}
		if testbed.Intel() {
			delete(pairs, collectives.Reduce)
			pairs[collectives.Allreduce] = [2]string{"recursive_doubling", "ring"}
			pairs[collectives.Bcast] = [2]string{"scatter_ring_allgather", "binomial"}
		}
		function := func(op collectives.Op, algorithm string) string {
			if op == collectives.Allreduce && algorithm == "ring" {
				algorithm = "nb_ring"
			}
			return fmt.Sprintf("MPIR_%s%s_intra_%s", strings.ToUpper(string(op[:1])), op[1:], algorithm)
		}
		result := switchingResult(3, "")
		result.Curves, result.Levels = nil, []tuning.Level{{Safety: collectives.Strict}}
		// The device layer takes over only from the fifth call.
		calls := slices.Repeat([]string{"barrier:0", "allreduce:8"}, 6)
		functions := []string{"MPIDI_POSIX_mpi_bcast_release_gather", "MPIDI_POSIX_mpi_allreduce_release_gather", "MPIDI_POSIX_mpi_reduce_release_gather"}
		for op, pair := range pairs {
			result.Levels[0].Rules = append(result.Levels[0].Rules,
				collectives.Rule{Op: op, FromBytes: firstBytes, ToBytes: switchBytes - 1, Candidate: collectives.Candidate{Algorithm: pair[0]}},
				collectives.Rule{Op: op, FromBytes: switchBytes, ToBytes: lastBytes, Candidate: collectives.Candidate{Algorithm: pair[1]}})
			functions = append(functions, function(op, pair[0]), function(op, pair[1]))
			for _, bytes := range []int{firstBytes - 8, firstBytes, switchBytes - 8, switchBytes, lastBytes, lastBytes + 8} {
				calls = append(calls, fmt.Sprintf("%s:%d", op, bytes))
			}
		}
		u.publish(result)
		launcher, caller := machine.Library.Describe().Launcher, u.buildWithSymbols(machine, "calls.c")
		tuned, untuned := u.traced([]string{program, "run", "--require", "--"}, launcher, caller, calls, functions), u.traced(nil, launcher, caller, calls, functions)
		for op := range pairs {
			sizes := fmt.Sprint(firstBytes-8, ",", firstBytes, ",", switchBytes-8, ",", switchBytes, ",", lastBytes, ",", lastBytes+8)
			for _, e := range decode[[]choose.Explanation](u, u.switchpoint("explain", string(op), "--json", "--size", sizes)) {
				call := fmt.Sprintf("%s:%d", op, e.Bytes)
				want := untuned[call]
				if e.Bytes >= firstBytes && e.Bytes <= lastBytes {
					want = []string{function(op, e.Algorithm)}
				} else if testbed.Intel() {
					continue // nothing can be left to its default
				}
				if !slices.Equal(tuned[call], want) {
					t.Errorf("%s: explain says %s, so %v should run, but %v did", call, e.Algorithm, want, tuned[call])
				}
			}
		}
	})
}

func TestTheMainJobInTheFamily(t *testing.T) {
	if !testbed.Intel() {
		testbed.NeedFull(t)
	}
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		budget := "30s"
		if testbed.Intel() {
			budget = "60s" // each preset needs a launch
		}
		swept := decode[tuning.Tuning](u, u.sweep(budget, "--collectives", "alltoall,bcast", "--sizes", "8:64KiB"))
		result, notes := swept.Results[0], strings.Join(swept.Results[0].Notes, "\n")
		if len(result.Curves) < 6 || len(result.Crossings) == 0 && !testbed.Intel() || strings.Contains(notes, "correctness") {
			t.Fatalf("%d curves, %d crossings, notes %s", len(result.Curves), len(result.Crossings), notes)
		}
		if strings.HasPrefix(swept.Library, "mvapich") && (len(result.Failures) != 1 || result.Failures[0].Algorithm != "osu_pairwise") {
			t.Errorf("one algorithm crashes, but these failed: %v", result.Failures)
		}
		if r := u.report(); len(r.Layouts[0].ModelErrors) == 0 {
			t.Error("no algorithm has a formula")
		}
		if got := u.expect(0, u.switchpoint("env", "--require")); strings.Contains(got, "OMPI_") || !strings.Contains(got, swept.ID) {
			t.Error(got)
		}
		u.expectError(1, u.switchpoint("env", "--require", "--mpirun", testbed.OpenMPI4(t).Mpirun), "no tuning for the library")
		folder := filepath.Join(u.home, "bundle")
		u.expect(0, u.switchpoint("bundle", folder))
		u.env = append(u.env, "PATH="+filepath.Dir(library.Mpirun)+":"+os.Getenv("PATH"))
		if got := u.expect(0, u.command(folder+"/run", library.Mpirun, "-n", "1", "printenv", "SWITCHPOINT_TUNING")); got != swept.ID+"\n" {
			t.Error(got)
		}
		u.expect(0, u.switchpoint("doctor"))
		if c := decode[tuning.Comparison](u, u.compare("--budget", "20s", "--precision", "90%", "--sizes", "8:64")); c.Library != swept.Library {
			t.Errorf("%+v", c)
		}
	})
}

func TestTheFamilysAlgorithmsHaveTheNumbersThatRacingWrites(t *testing.T) {
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		testbed.NeedFull(t) // which leaves Intel MPI out: its presets are numbers already
		u := newUser(t, library)
		machine := u.machine()
		lister := u.buildWithSymbols(machine, "../../internal/mpi/mpich/src/variables.c")
		for _, a := range machine.Library.Describe().Algorithms {
			name := "MPIR_CVAR_" + strings.ToUpper(string(a.Op)) + "_INTRA_ALGORITHM"
			if !strings.Contains(testbed.Run(t, append(u.env, name+"="+a.Name), lister), fmt.Sprintf("%s %d ", name, a.ID)) {
				t.Errorf("%+v has another number", a)
			}
		}
	})
}

func TestRulesCheckOnMPICH(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.MPICH5(t))
	machine := u.machine()
	check := func(code int, text string) string {
		return u.expect(code, u.command(program, "rules", "check", "--mpirun", u.library.Mpirun, u.write("file.json", text)))
	}
	choices, _ := nthChoices(machine, 4, 1, collectives.Fast)
	files := machine.Library.Deploy(nil, []tuning.Block{{Ranks: 4, Rules: choices.Rules}}).Files
	check(0, files[1].Content)
	whole := files[0].Content
	check(0, whole)
	for want, text := range map[string]string{
		"no selection tree": whole[:len(whole)/2],
		"it leaves out":     `{"collective=bcast": {"comm_type=intra": {"algorithm=MPIR_Bcast_intra_binomial": {}}}}`,
		"is not last":       strings.Replace(whole, "comm_size<=3", "avg_msg_size=any", 1),
		"has no algorithm=": strings.Replace(whole, "Bcast_intra_binomial", "Bcast_intra_binominal", 1),
	} {
		if got := check(1, text); !strings.Contains(got, want) {
			t.Errorf("want %q in %s", want, got)
		}
	}
}

func TestUnsupportedLibrariesAreNamed(t *testing.T) {
	u := newUser(t, testbed.MPICH5(t))
	for want, about := range map[string]string{"MPICH 9.1": "MPICH Version: 9.1", "ch3:nemesis": "MPICH Version: 4.1\nMPICH Device: ch3:nemesis"} {
		u.write("bin/mpichversion", "#!/bin/sh\necho '"+about+"'")
		u.expectError(2, u.sweep("10s", "--mpirun", u.write("bin/mpirun", "#!/bin/sh\nexec "+u.library.Mpirun+" --version")), want)
	}
	u.expectError(2, u.sweep("10s", "--mpicc", testbed.MPICH4(t).Mpicc), "different libraries")
	u.expectError(2, u.sweep("10s", "--mpicc", testbed.OpenMPI4(t).Mpicc), "different libraries")
	u.expectError(2, u.sweep("10s", "--mpirun", u.write("mpiexec", "#!/bin/sh\necho mpiexec version 1.2.12")), "mpiexec version 1.2.12")
}
