package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"switchpoint/internal/app/hybrid"
	"switchpoint/internal/app/races"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning/node"
	"switchpoint/internal/tuning/profile"
)

var archerFlags = []string{"-g", "-fopenmp", "-fsanitize=thread"}

func newThreadedUser(t *testing.T, library testbed.Library) *user {
	testbed.Need(t, "clang", "hwloc-bind")
	u := newUser(t, library)
	u.env = append(u.env, "OMPI_CC=clang", "MPICH_CC=clang")
	return u
}

// lineOf returns the number of the line of a test program that has a mark.
func (u *user) lineOf(source, mark string) int {
	before, _, _ := strings.Cut(u.shipped("e2e/testdata/"+source), mark)
	return strings.Count(before, "\n") + 1
}

// check returns what app check found, and its exit code.
func (u *user) check(command ...string) (result races.Result, code int) {
	p := u.app(append([]string{"check", "--json", "--"}, command...)...)
	_ = proc.Run(p.Cmd) // the exit code tells
	if err := json.Unmarshal([]byte(p.stdout.String()), &result); err != nil {
		u.Fatalf("%v: %s", command, &p.stderr)
	}
	return result, p.ProcessState.ExitCode()
}

func TestKnownRaces(t *testing.T) {
	u := newThreadedUser(t, testbed.OpenMPI4(t))
	archive, err := txtar.ParseFile("testdata/races.txtar")
	if err != nil {
		t.Fatal(err)
	}
	racy, named := 0, 0
	for _, file := range archive.Files[1:] {
		text := string(archive.Files[0].Data) + string(file.Data) + "return 0;\n}\n"
		binary := filepath.Join(u.home, file.Name)
		testbed.Run(t, u.env, append([]string{"clang", "-Wall", "-Wextra", "-Werror", "-o", binary, u.write(file.Name+".c", text)}, archerFlags...)...)
		result, code := u.check(binary)
		if strings.HasSuffix(file.Name, "clean") {
			if code != 0 || !result.Clean {
				t.Errorf("a false alarm in %s: %+v", file.Name, result)
			}
			continue
		}
		lines := strings.Split("\n"+text, "\n")
		misplaced := slices.ContainsFunc(result.Races, func(r races.Race) bool {
			return !strings.HasSuffix(lines[r.Accesses[0].Line], "// race") || !strings.HasSuffix(lines[r.Accesses[1].Line], "// race")
		})
		if racy++; code == 1 && len(result.Races) > 0 && !misplaced {
			named++
		} else {
			t.Logf("missed in %s: %+v", file.Name, result.Races)
		}
	}
	if t.Logf("named the lines in %d of %d racy programs", named, racy); 10*named < 9*racy {
		t.Error("that is too few")
	}
}

func TestRacesUnderALauncher(t *testing.T) {
	for _, library := range []testbed.Library{testbed.OpenMPI4(t), testbed.MPICH4(t)} {
		u := newThreadedUser(t, library)
		threads, line := u.build(library.Mpicc, "threads.c", archerFlags...), u.lineOf("threads.c", "// race")
		result, code := u.check(library.Mpirun, "-n", "2", threads, "racy")
		if code != 1 || len(result.Races) != 1 || !slices.Equal(result.Races[0].Ranks, []int{1}) || result.Races[0].Accesses[0].Line != line || result.Races[0].Accesses[1].Line != line {
			t.Errorf("exit code %d with %+v", code, result)
		}
		if result, code := u.check(library.Mpirun, "-n", "2", threads, "regions"); code != 0 || !result.Clean {
			t.Errorf("exit code %d with %+v", code, result)
		}
	}
}

func TestWhatWasNotWatchedIsNeverClean(t *testing.T) {
	u := newThreadedUser(t, testbed.OpenMPI4(t))
	plain, watched := u.build(u.library.Mpicc, "threads.c", "-fopenmp"), u.build(u.library.Mpicc, "threads.c", archerFlags...)
	u.env = append(u.env, "OMPI_CC=gcc")
	for _, command := range [][]string{
		{u.library.Mpirun, "-n", "2", plain, "racy"}, {"sh", "-c", `"$0" regions`, plain}, {"true"},
		{u.build(u.library.Mpicc, "threads.c", archerFlags...), "regions"}, {"env", "OMP_TOOL=disabled", watched, "regions"},
	} {
		u.expectError(2, u.app(append([]string{"check", "--"}, command...)...), "-fsanitize=thread")
	}
	u.expectError(1, u.app("check", "--", "sh", "-c", `"$0" regions; exit 3`, watched), "not complete")
}

func TestProfilingThreads(t *testing.T) {
	testbed.NeedFull(t)
	u := newThreadedUser(t, testbed.OpenMPI4(t))
	u.env = append(u.env, "OMP_NUM_THREADS=2")
	openMP := func(command ...string) (profile.OpenMP, string) {
		p := decode[profile.Profile](u, u.app(append([]string{"profile", "--json", "--name", "t", "--", u.library.Mpirun, "-n", "1"}, command...)...))
		return *cmp.Or(p.OpenMP, &profile.OpenMP{}), u.expect(0, u.app("show", "t"))
	}
	threads := u.build(u.library.Mpicc, "threads.c", "-g", "-fopenmp")
	o, shown := openMP("--bind-to", "none", threads, "regions")
	if len(o.Regions) != 2 || len(o.Teams) != 1 || o.Teams[0].Domains[0].Bytes == 0 || !strings.Contains(shown, "Threads are unbound") {
		t.Fatalf("got %+v\n%s", o, shown)
	}
	// One of two threads has no work in the first, and both run tasks in the second.
	uneven, tasks := o.Regions[0], o.Regions[1]
	if uneven.Name != fmt.Sprintf("regions (threads.c:%d)", u.lineOf("threads.c", "// uneven")) || uneven.Count != 5 || uneven.Seconds < 0.2 ||
		math.Abs(uneven.Imbalance-0.5) > 0.1 || tasks.Imbalance > 0.3 {
		t.Errorf("got %+v", o.Regions)
	}
	if _, shown := openMP("--bind-to", "hwthread", threads, "regions"); !strings.Contains(shown, "Threads share cores") {
		t.Error(shown)
	}
	if _, shown := openMP("--bind-to", "none", "-x", "OMP_PROC_BIND=close", threads, "regions"); strings.Contains(shown, "Threads are") || strings.Contains(shown, "Threads share") {
		t.Error(shown)
	}

	libraries := strings.TrimSpace(testbed.Run(t, u.env, "clang", "-print-resource-dir")) + "/../.."
	u.env = append(u.env, "LD_LIBRARY_PATH="+libraries)
	o, shown = openMP(u.build(u.library.Mpicc, "threads.c", "-fopenmp", "-fopenmp-targets="+strings.TrimSpace(testbed.Run(t, u.env, "clang", "-dumpmachine"))), "offload")
	if seen := len(o.Targets) == 1 && o.Targets[0].ToDevice == 1000 && o.Targets[0].FromDevice == 1000; seen == strings.Contains(shown, "does not report target") {
		t.Errorf("got %+v\n%s", o, shown)
	}
	u.env = append(u.env, "OMPI_CC=gcc")
	if _, shown := openMP(u.build(u.library.Mpicc, "threads.c", "-fopenmp"), "regions"); !strings.Contains(shown, "has no OMPT") {
		t.Error(shown)
	}
}

func TestRacingRanksAgainstThreads(t *testing.T) {
	testbed.NeedFull(t)
	eachProfiled(t, func(u *user) {
		threads := u.build(u.library.Mpicc, "threads.c", "-fopenmp", "-Wl,-rpath,"+filepath.Dir(u.library.Mpicc)+"/../lib")
		u.env = append(u.env, "OMP_NUM_THREADS=1")
		command := func(ranks, mode string) []string { return []string{"--", u.library.Mpirun, "-n", ranks, threads, mode} }
		race := func(ranks, mode string) hybrid.Result {
			return decode[hybrid.Result](u, u.app(append([]string{"hybrid", "--json", "--budget", "8s", "--cores-per-node", "2", "--metric", `cost (\S+)`}, command(ranks, mode)...)...))
		}
		run := func(ranks, want string) {
			u.Helper()
			if got := u.expect(0, u.command(append([]string{program, "run", "--app", "threads"}, command(ranks, "threads")...)...)); !strings.HasPrefix(got, want) {
				u.Errorf("got %q, want %q", got, want)
			}
		}
		if result := race("2", "threads"); result.Winner == nil || result.Winner.Threads != 2 || len(result.Tried) < 7 {
			u.Fatalf("got %+v", result)
		}
		run("2", "1 ranks of 2 threads")
		script := `eval "$(switchpoint env --app threads --mpirun "$0")"; "$0" $SWITCHPOINT_LAUNCH "$1" threads; eval "$(switchpoint env --unset)"; echo $OMP_NUM_THREADS`
		if got := u.expect(0, u.command("sh", "-c", script, u.library.Mpirun, threads)); got != "1 ranks of 2 threads cost 0.5\n1\n" {
			u.Error(got)
		}
		u.expectError(0, u.switchpoint("env", "--app", "threads", "--ranks", "2"), "is not applied")
		u.env = append(u.env, "OMP_NUM_THREADS=3")
		run("2", "2 ranks of 3 threads")

		u.env = append(u.env, "OMP_NUM_THREADS=1")
		if result := race("1", "ranks"); result.Winner == nil || result.Winner.Ranks != 2 {
			u.Errorf("got %+v", result)
		}
		if result := race("1", "neither"); result.Winner != nil {
			u.Errorf("got %+v", result)
		}
		run("1", "1 ranks of 1 threads")
	})
}

func TestSurveyingANode(t *testing.T) {
	u := newThreadedUser(t, testbed.OpenMPI4(t))
	s := decode[node.Survey](u, u.command(program, "memory", "--json", "--size", "8MiB", "--offload", "host"))
	if len(s.Processors) < 2 || s.Fixture || len(s.Paths) == 0 || len(s.Patterns) != 4 {
		t.Fatalf("got %+v", s)
	}
	if last := len(s.Caches) - 1; last < 1 || s.Caches[last].Bytes <= 8<<20 || s.Caches[1].Bytes != 2*s.Caches[0].Bytes || s.Caches[last].BytesPerSecond < 1e8 {
		t.Errorf("got %+v", s.Caches)
	}
	for i, p := range s.Processors {
		if p.BytesPerSecond < 1e8 || p.Nanoseconds < 0.5 || len(p.Constructs) != 8 || (p.LaunchMicros*p.ToDevice*p.FromDevice > 0) != (i > 0) {
			t.Errorf("got %+v", p)
		}
	}
	u.env = append(u.env, "HWLOC_SYNTHETIC=pack:2 numa:1 l3:1 core:2 pu:1")
	if s := decode[node.Survey](u, u.command(program, "memory", "--json", "--size", "1MiB")); !s.Fixture || len(s.Paths) != 4 || s.Paths[2].From != 1 || s.Paths[2].To != 0 {
		t.Errorf("got %+v", s)
	}
	for range 2 {
		if got := u.expect(0, u.command(program, "report")); !strings.Contains(got, "are a fixture's") {
			t.Error(got)
		}
		u.env = append(u.env, "HWLOC_THISSYSTEM=1", "HWLOC_SYNTHETIC=core:2 pu:1")
		u.publish(switchingResult(2, "bruck"))
	}
}
