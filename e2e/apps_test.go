package e2e_test

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/app"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

func (u *user) app(args ...string) *process {
	return u.command(append([]string{program, "app"}, args...)...)
}

// profiled runs a command that must print the sum 3, and returns its profile.
func (u *user) profiled(command ...string) profile.Profile {
	u.Helper()
	if got := u.expect(0, u.app(append([]string{"profile", "--name", "it's", "--param", "n=5", "--mpirun", u.library.Mpirun, "--"}, command...)...)); got != "sum 3\n" {
		u.Errorf("the program printed %q", got)
	}
	return decode[profile.Profile](u, u.app("show", "it's", "--json"))
}

func (u *user) expectCalls(p profile.Profile, want map[string][2]int64) {
	u.Helper()
	for name, amounts := range want {
		if call := cmp.Or(p.Calls[name], &profile.Call{}); call.Count != amounts[0] || call.Bytes != amounts[1] {
			u.Errorf("%s: %d calls and %d bytes, want %v", name, call.Count, call.Bytes, amounts)
		}
	}
}

func eachProfiled(t *testing.T, test func(*user)) {
	for name, library := range map[string]func(testing.TB) testbed.Library{"4.1": testbed.OpenMPI4, "mpich4": testbed.MPICH4, "5.0": testbed.OpenMPI5, "mpich5": testbed.MPICH5} {
		t.Run(name, func(t *testing.T) {
			if name != "4.1" {
				testbed.NeedFull(t)
			}
			test(newUser(t, library(t)))
		})
	}
}

func TestProfilingC(t *testing.T) {
	eachProfiled(t, func(u *user) {
		known := u.build(u.library.Mpicc, "known.c", "-O1", "-pthread", "-Wl,-rpath,"+filepath.Dir(u.library.Mpicc)+"/../lib")
		p := u.profiled(u.library.Mpirun, "-n", "2", known)
		u.expectCalls(p, map[string][2]int64{
			"MPI_Allreduce": {22, 16008}, "MPI_Sendrecv": {200, 600}, "MPI_Start": {8, 160}, "MPI_Wait": {8, 0}, "MPI_Send": {2, 0}, "MPI_Init_thread": {2, 0}, "MPI_Finalize": {2, 0},
		})
		if p.Machines != 1 || p.Processors < 1 || p.ResidentBytes < 0 || p.ResidentBytes > 200e6 {
			u.Errorf("%d machines of %d processors, %d bytes", p.Machines, p.Processors, p.ResidentBytes)
		}
		if on := p.Calls["MPI_Allreduce"].Communicators; len(on) != 2 || on[1].Ranks != 2 || on[1].Sizes[0].FromBytes != 512 || len(on[1].Times) == 0 {
			u.Errorf("%+v", on)
		}
		if got := fmt.Sprint(p.Traffic, p.Ops, p.Datatypes, p.BeyondFast, p.Layout, p.Parameters); got != "[{0 1 460 104} {1 0 300 100}] [MPI_SUM MPI_MAX] [predefined] [] 2 ranks, 2 per node n=5" {
			u.Error(got)
		}
		if p.Swaps != 200 || p.Calls["MPI_Allreduce"].Communicators[1].Stride != 1 || *p.LeastInMPI > p.InMPI() || p.BusiestLinkBytes != 0 {
			u.Errorf("%d swaps, %v s in MPI at least, %d bytes between nodes", p.Swaps, *p.LeastInMPI, p.BusiestLinkBytes)
		}
		if f := p.Functions; len(f) < 2 || f[0].Name != "long_part" || f[1].Name != "short_part" || math.Abs(f[0].Seconds/f[1].Seconds-3) > 1.2 {
			u.Errorf("%+v", f)
		}
		// A script's ranks have the profiler too.
		if p := u.profiled("sh", "-c", `"$0" -n 2 "$1" beyond`, u.library.Mpirun, known); len(p.BeyondFast) != 3 {
			u.Errorf("%q", p.BeyondFast)
		}
	})
}

func TestProfilingFortran(t *testing.T) {
	eachProfiled(t, func(u *user) {
		p := u.profiled(u.library.Mpirun, "-n", "2", u.build(u.fortran(), "known.f90"))
		u.expectCalls(p, map[string][2]int64{"MPI_Allreduce": {6, 224}, "MPI_Barrier": {6, 0}, "MPI_Send": {1, 16}, "MPI_Recv": {1, 16}, "MPI_Init": {2, 0}, "MPI_Finalize": {2, 0}})
		if got := fmt.Sprint(p.Traffic, p.Ops, p.BeyondFast); got != "[{0 1 16 1}] [MPI_SUM MPI_MAX] []" {
			u.Error(got)
		}
	})
}

func TestABadRunLeavesNoProfile(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	known := u.build(u.library.Mpicc, "known.c", "-pthread")
	attempt := func(command ...string) *process {
		return u.app(append([]string{"profile", "--name", "bad", "--"}, command...)...)
	}
	u.expectError(7, attempt(u.library.Mpirun, "-n", "2", known, "crash"), "no profile was kept")
	u.expectError(1, attempt(u.library.Mpirun, "-n", "2", u.build(testbed.MPICH4(t).Mpicc, "steps.c"), "1", "8"), "another MPI library")
	static := filepath.Join(u.home, "static")
	testbed.Run(t, u.env, "cc", "-static", "-o", static, u.write("static.c", "int main(void) { return 0; }"))
	u.expectError(1, attempt(u.library.Mpirun, "-n", "2", static), "not linked statically")
	u.expectError(1, attempt("sh", "-c", `mpirun -n 2 "$0"; mpirun -n 2 "$0"`, known), "several MPI jobs")
	u.expectError(1, u.app("profile", "--name", "bad", "--timeout", "1s", "--", "sleep", "60"), "--timeout")
	u.expectError(2, u.app("profile", "--name", "bad", "--param", "n=big", "--", "true"), "like n=128")
	u.expectError(1, u.app("show", "bad"), "switchpoint app profile")

	u.expectError(3, attempt("sh", "-c", `mpirun -n 2 "$0"; exit 3`, known), "the command failed")
	if p := decode[profile.Profile](u, u.app("show", "bad", "--json")); p.ExitCode != 3 || len(decode[[]store.Application](u, u.app("list", "--json"))) != 1 {
		t.Errorf("a whole run that ends badly gave %+v", p)
	}
}

func TestModellingAndArranging(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	steps := u.build(u.library.Mpicc, "steps.c")
	command := []string{"--repeat", "1", "--", u.library.Mpirun, "--oversubscribe", "-n", "{ranks}", steps, "{n}", "8"}
	u.expectError(1, u.app(append([]string{"model", "a", "--ranks", "1", "--param", "n=240"}, command...)...), "add runs with n=480,960,1920, or with ranks=2,4")
	for _, name := range []string{"a", "b"} {
		got := decode[terminal.Scaling](u, u.app(append([]string{"model", name, "--json", "--ranks", "1,2,3", "--param", "n=240", "--at", "ranks=6"}, command...)...))
		if p := got.Predictions[0]; got.Computation.Law[0].Factors[0].Power != -1 || p.Ranks != 6 || p.Seconds.Low > p.Seconds.Value || got.Communications[0].Kind != collectives.OneToAll || got.Wall == nil {
			t.Errorf("%+v: %+v", got.Model, p)
		}
	}
	if got := u.expect(0, u.app("model", "a")); !strings.Contains(got, "ranks^-1") || !strings.Contains(got, "EFFICIENCY") {
		t.Error(got)
	}
	u.expectError(2, u.app("model", "a", "--at", "n=999"), "add runs with n=")
	for _, names := range [][]string{{"a"}, {"a", "b"}} {
		arranged := decode[app.Arrangement](u, u.app(append([]string{"layout", "--json", "--cores", "2", "--cores-per-node", "2"}, names...)...))
		if u.expect(0, u.command("sh", "-c", arranged.Launch)); strings.Count(arranged.Launch, steps+" 240 8") != len(names) || len(names) == 1 && arranged.Options[0].Ranks != 2 {
			t.Errorf("%+v", arranged)
		}
	}
}

func TestTuningForAnApplication(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	hostfile := u.onHosts(4, "100mbit")
	command := []string{u.library.Mpirun, "--hostfile", hostfile, "--map-by", "node", "-n", "4", u.build(u.library.Mpicc, "steps.c"), "20", "50000"}
	u.expect(0, u.app(append([]string{"profile", "--name", "steps", "--"}, command...)...))
	tuned := decode[app.Tuned](u, u.app("tune", "steps", "--json", "--hostfile", hostfile, "--safety", "fast", "--budget", "50s"))
	result := tuned.Tuning.Results[0]
	if !tuned.Served || tuned.Comparison.Outcome != tuning.Faster || fmt.Sprint(result.Scope) != "{[bcast] 32768 65536 []}" {
		t.Fatalf("%s; scope %v, notes %q, comparison %+v", tuned.Reason, result.Scope, result.Notes, tuned.Comparison)
	}
	if got := u.expect(0, u.switchpoint("env", "--app", "steps", "--safety", "fast", "--require")); !strings.Contains(got, tuned.Tuning.ID) || !strings.Contains(got, "rules.conf") {
		t.Error(got)
	}
	if got := u.expect(0, u.app("show", "steps")); !strings.Contains(got, "The most to hope for") || !strings.Contains(got, "collectives on all ranks") {
		t.Error(got)
	}
	u.expectError(1, u.switchpoint("env", "--require"), "has no tuning")
	u.publish(switchingResult(4, "tree"))
	u.expectError(0, u.switchpoint("env", "--app", "other", "--require"), "gets the general one")
	u.prefix = nil
	if got := u.browser()(u.reportFile()); !slices.Contains(got.Sections, "profile-of-steps") || !strings.Contains(got.Text, "MPI_Bcast") {
		t.Errorf("%q", got.Sections)
	}
}
